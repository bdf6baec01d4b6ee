#include "mpi/lifetime.hpp"

#include <cstdio>

#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {

void end_job(Process&, int exit_status, const std::string& message) {
  std::fprintf(stderr, "weft: %s\n", message.c_str());
  std::exit(exit_status);
}

namespace call {

void init(Process& process) {
  for (const char* name : {"MPI_COMM_WORLD", "MPI_COMM_SELF"})
    process.predefine(name, std::make_shared<Communicator>(messaging::PeerList::range(0, 1), 0));
  process.start(std::make_unique<Runtime>());
}

void finalize(Process& process) { process.stop(); }

}  // namespace call
}  // namespace weft::mpi
