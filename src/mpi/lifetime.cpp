#include "mpi/lifetime.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/host.hpp"
#include "collective/collectives.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/info.hpp"
#include "mpi/memory_kinds.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

// Ranks often fail alike, and one message is enough. So only a node's first failure is told, unless the job goes on.
[[noreturn]] void end_job(bootstrap::Launcher* launcher, transport::shm::Node* node, int exit_status,
                          const std::string& message) {
  std::fflush(nullptr);
  if (node && !node->claim_last_word()) sleep(5);
  const std::string speaker = launcher ? text("rank {} on {}: ", launcher->identity().rank, host_name()) : "";
  std::fputs(text("weft: {}{}\n", speaker, message).c_str(), stderr);
  std::fflush(stderr);
  if (launcher) launcher->abort(exit_status);
  _exit(exit_status);
}

// What stops one rank from starting is likely to stop them all, so rank 0 gets the first chance to say it.
[[noreturn]] void fail_to_start(bootstrap::Launcher& launcher, transport::shm::Node* node,
                                const std::exception& error) {
  if (launcher.identity().rank != 0) sleep(1);
  end_job(&launcher, node, 1, text("MPI_Init: {}", describe(error).what()));
}

std::unique_ptr<Runtime> make_runtime(Process& process, ThreadLevel level) {
  const std::shared_ptr<bootstrap::Launcher> launcher = bootstrap::connect_to_launcher();
  try {
    return std::make_unique<Runtime>(process, launcher, level);
  } catch (const std::exception& error) {
    fail_to_start(*launcher, nullptr, error);
  }
}

void initialize(Process& process, ThreadLevel level) {
  if (process.phase() == Process::Phase::running) fail(ErrorClass::other, "MPI has already been initialised");
  if (process.phase() == Process::Phase::finalized) fail(ErrorClass::other, "called after MPI_Finalize");
  const auto handler = initial_error_handler(process);
  auto runtime = make_runtime(process, level);
  const int rank = runtime->world_rank();
  const auto predefine = [&](const char* name, messaging::PeerList members, int own_rank, int number) {
    auto comm = std::make_shared<Communicator>(*runtime, std::move(members), own_rank);
    comm->open(messaging::Context::make(0, number, 0));
    comm->set_name(name);
    comm->set_error_handler(handler);
    comm->memory_kinds = world_memory_kinds();
    process.predefine(name, std::move(comm));
  };
  predefine("MPI_COMM_WORLD", messaging::PeerList::range(0, runtime->world_size()), rank, 0);
  predefine("MPI_COMM_SELF", messaging::PeerList::range(rank, 1), 0, 1);
  process.start(std::move(runtime));
  record_environment(process, level);
}

}  // namespace

Runtime::Runtime(Process& process, std::shared_ptr<bootstrap::Launcher> started_by, ThreadLevel thread_level)
    : thread_level(thread_level),
      launcher(std::move(started_by)),
      engine(
          *launcher, thread_level == ThreadLevel::multiple,
          [this](const std::exception& error) { end_job(launcher.get(), &engine.node(), 1, describe(error).what()); }),
      watch(process, engine),
      requests(process.table<Request>(), engine),
      send_space(engine) {
  try {
    engine.open_network();
  } catch (const std::exception& error) {
    fail_to_start(*launcher, &engine.node(), error);
  }
}

void end_job(Process& process, int exit_status, const std::string& message) {
  if (process.phase() == Process::Phase::running)
    end_job(process.runtime().launcher.get(), &process.runtime().engine.node(), exit_status, message);
  // Before MPI_Init, a launcher can still say which rank this is, and end the others.
  std::unique_ptr<bootstrap::Launcher> launcher;
  try {
    if (process.phase() == Process::Phase::not_started) launcher = bootstrap::connect_to_launcher();
  } catch (const Error&) {
    // The message at hand matters more.
  }
  end_job(launcher.get(), nullptr, exit_status, message);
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
  process.runtime().engine.shut_down();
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
