#include "mpi/lifetime.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/host.hpp"
#include "collective/collectives.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/info.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

[[noreturn]] void end_job(bootstrap::Launcher* launcher, int exit_status, const std::string& message) {
  std::fflush(nullptr);
  const std::string speaker = launcher ? text("rank {} on {}: ", launcher->identity().rank, host_name()) : "";
  std::fputs(text("weft: {}{}\n", speaker, message).c_str(), stderr);
  std::fflush(stderr);
  if (launcher) launcher->abort(exit_status);
  _exit(exit_status);
}

void initialize(Process& process, ThreadLevel level) {
  if (process.phase() == Process::Phase::running) fail(ErrorClass::other, "MPI has already been initialised");
  if (process.phase() == Process::Phase::finalized) fail(ErrorClass::other, "called after MPI_Finalize");
  auto runtime = std::make_unique<Runtime>(process, bootstrap::connect_to_launcher(), level);
  const int rank = runtime->world_rank();
  const auto predefine = [&](const char* name, messaging::PeerList members, int own_rank, int number) {
    auto comm = std::make_shared<Communicator>(*runtime, std::move(members), own_rank);
    comm->open(messaging::Context::make(0, number, 0));
    comm->set_name(name);
    process.predefine(name, std::move(comm));
  };
  predefine("MPI_COMM_WORLD", messaging::PeerList::range(0, runtime->world_size()), rank, 0);
  predefine("MPI_COMM_SELF", messaging::PeerList::range(rank, 1), 0, 1);
  process.start(std::move(runtime));
  record_environment(process, level);
}

}  // namespace

Runtime::Runtime(Process& process, std::unique_ptr<bootstrap::Launcher> started_by, ThreadLevel thread_level)
    : thread_level(thread_level),
      launcher(std::move(started_by)),
      engine(*launcher, thread_level == ThreadLevel::multiple,
             [&process](const std::exception& error) { end_job(process, 1, describe(error).what()); }),
      requests(process.table<Request>(), engine),
      send_space(engine) {}

void end_job(Process& process, int exit_status, const std::string& message) {
  if (process.phase() != Process::Phase::running) end_job(nullptr, exit_status, message);
  Runtime& runtime = process.runtime();
  if (!runtime.engine.node().claim_last_word()) {
    // The rank that failed first is ending the job. This one speaks only if that does not happen.
    std::fflush(nullptr);
    sleep(5);
  }
  end_job(runtime.launcher.get(), exit_status, message);
}

namespace call {

void init(Process& process) { initialize(process, ThreadLevel::single); }

void init_thread(Process& process, ThreadLevel required, Out<ThreadLevel> provided) {
  initialize(process, required);
  provided.set(required);
}

void finalize(Process& process) {
  auto& self = process.predefined<Communicator>("MPI_COMM_SELF");
  auto& world = process.predefined<Communicator>("MPI_COMM_WORLD");
  self.attributes.clear(self);
  world.attributes.clear(world);
  // Each rank goes on serving buffered sends, freed requests and backlogs until every rank has all that it wants.
  world.team().run(collective::barrier);
  process.runtime().launcher->finalize();
  process.stop();
}

void abort(Process& process, Handle<Communicator>, int code) {
  // A status has eight bits, and must not look like success by accident.
  end_job(process, code % 256 == 0 && code != 0 ? 1 : code, text("MPI_Abort was called with error code {}", code));
}

void initialized(Process& process, Out<int> flag) { flag.set(process.phase() != Process::Phase::not_started); }
void finalized(Process& process, Out<int> flag) { flag.set(process.phase() == Process::Phase::finalized); }
void query_thread(Process& process, Out<ThreadLevel> provided) { provided.set(process.runtime().thread_level); }

void is_thread_main(Process& process, Out<int> flag) {
  flag.set(std::this_thread::get_id() == process.runtime().main_thread);
}

}  // namespace call
}  // namespace weft::mpi
