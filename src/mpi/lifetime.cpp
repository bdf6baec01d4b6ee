#include "mpi/lifetime.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "base/host.hpp"
#include "base/settings.hpp"
#include "base/signals.hpp"
#include "bootstrap/environment.hpp"
#include "collective/choice.hpp"
#include "collective/collectives.hpp"
#include "messaging/job_links.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/info.hpp"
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

void reach_launcher(std::shared_ptr<bootstrap::Launcher>& launcher) {
  if (launcher && launcher->resume()) return;
  if (launcher && launcher->identity().size > 1)
    fail(
        ErrorClass::other,
        "this launcher cannot be reached again after MPI_Finalize: begin a session before that, or use Weft's mpiexec");
  launcher = bootstrap::connect_to_launcher();
}

void check_settings(bool speaks_for_job) {
  for (const settings::Setting* setting : settings::all)
    if (setting->reach != settings::Reach::command) setting->check();
  collective::check_chosen_algorithms();
  if (!speaks_for_job) return;
  for (const std::string& sentence : settings::mistyped_names())
    std::fputs(text("weft: {}\n", sentence).c_str(), stderr);
}

// Collective over the job, unless the runtime is running.
void start_runtime(Process& process, bool is_threaded) {
  if (process.phase() == Process::Phase::running) {
    if (is_threaded) process.runtime().allow_threads();
    return;
  }
  auto& launcher = process.lifetime.launcher;
  const bool is_first_start = !launcher && bootstrap::variable(bootstrap::parent_variable).empty();
  reach_launcher(launcher);
  try {
    check_settings(is_first_start && launcher->identity().rank == 0);
    process.start(std::make_unique<Runtime>(process, launcher, is_threaded));
  } catch (const std::exception& error) {
    fail_to_start(*launcher, nullptr, error);
  }
  meet_parent(process);
}

// Collective over the job. Returns whether any rank stays. An allreduce shows ranks that are still in other
// collectives, but an agreement is needed after a failure or a revocation. Whoever has revoked stays out of the
// allreduce, so then all come to the agreement.
bool meet_to_finalize(Runtime& runtime, bool stays) {
  const datatype::Reducer greatest{sizeof(std::uint64_t),
                                   find_kernel(datatype::Reduction::max, datatype::Representation::uint64)};
  std::uint64_t own = stays, any = 0;
  const auto allreduce = [&](collective::Call call) {
    return collective::allreduce(call, datatype::Buffer::of(own), datatype::Buffer::of(any), greatest);
  };
  try {
    if (!runtime.engine.failures().are_tolerated()) {
      runtime.world->team().run(allreduce, {collective::Collective::finalize});
      return any != 0;
    }
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::revoked) throw;
  }
  const auto verdict = runtime.recovery.agree({messaging::recovery_context.value, runtime.last_meetings++},
                                              {runtime.engine, runtime.world->membership()}, {{!stays, 0}});
  runtime.recovery.wait_for(*verdict, runtime.world->context());
  return verdict->decision.flags[0] == 0;
}

// Other jobs take no part in the last meeting, so what is for them is waited for.
void drain_for_other_jobs(Runtime& runtime) {
  if (!runtime.engine.has_met_other_jobs()) return;
  runtime.send_space.flush();
  runtime.drain(&Communicator::spans_jobs);
}

// After a meeting at which no rank stayed. Until then each has gone on serving buffered sends, freed requests and
// backlogs, so every rank has all that it wants.
void stop_runtime(Process& process) {
  Runtime& runtime = process.runtime();
  runtime.profiling.finish(runtime.collectives);
  messaging::leave_other_jobs(runtime.engine);
  runtime.requests.recycle_abandoned();
  runtime.engine.shut_down();
  for (int lane = 0; lane < transport::lane_count; ++lane)
    runtime.requests.free_spares(messaging::Context().on_lane(lane));
  runtime.other_jobs.children.clear();
  runtime.launcher->finalize();
  process.stop();
}

// The other ranks may be waiting for this one in a later session. Only Weft's mpiexec is sure to end them when a rank
// fails after it has taken leave, so under any other launcher this one waits, and in the end asks for that.
void wait_for_others_to_exit(Process& process) {
  constexpr std::chrono::seconds patience_when_failing(5);
  const int status = process.lifetime.exit_status;
  std::promise<void> have_met;
  std::thread watchdog;
  if (status != 0)
    watchdog = start_thread([&process, status, patience_when_failing, met = have_met.get_future()] {
      if (met.wait_for(patience_when_failing) == std::future_status::timeout)
        end_job(process, status, text("exited with status {} while other ranks were still running", status));
    });
  try {
    drain_for_other_jobs(process.runtime());
    for (bool does_any_stay = true; does_any_stay;) does_any_stay = meet_to_finalize(process.runtime(), false);
  } catch (const std::exception& error) {
    end_job(process, status != 0 ? status : 1, describe(error).what());
  }
  have_met.set_value();
  if (watchdog.joinable()) watchdog.join();
}

// A Runtime that has served a session stays until the process exits, since another may follow.
void stop_runtime_if_exiting(Process& process) {
  const auto& lifetime = process.lifetime;
  if (!lifetime.is_exiting || process.phase() != Process::Phase::running ||
      process.world_phase == Process::Phase::running || lifetime.open_sessions > 0)
    return;
  const bootstrap::Identity& identity = lifetime.launcher->identity();
  if (lifetime.exit_status != 0 && identity.size > 1 && !identity.job_name.empty())
    return lifetime.launcher->finalize();
  wait_for_others_to_exit(process);
  stop_runtime(process);
}

// A forked child is no rank, and a rank that fails must not wait for another of its threads.
void on_process_exit(int status, void* erased) try {
  Process& process = *static_cast<Process*>(erased);
  if (getpid() != process.lifetime.pid) return;
  const int exit_status = status & 0xff;
  std::unique_lock lock(process.lifetime.mutex, std::try_to_lock);
  if (!lock && exit_status != 0) return;
  if (!lock) lock.lock();
  process.lifetime.is_exiting = true;
  process.lifetime.exit_status = exit_status;
  stop_runtime_if_exiting(process);
} catch (const std::exception& error) {
  end_job(*static_cast<Process*>(erased), 1, describe(error).what());
}

void stay_until_exit(Process& process) {
  if (std::exchange(process.lifetime.pid, getpid()) == 0) on_exit(on_process_exit, &process);
}

void initialize(Process& process, ThreadLevel level) {
  const std::lock_guard lock(process.lifetime.mutex);
  if (process.world_phase == Process::Phase::running) fail(ErrorClass::other, "MPI has already been initialised");
  if (process.world_phase == Process::Phase::finalized) fail(ErrorClass::other, "called after MPI_Finalize");
  start_runtime(process, level == ThreadLevel::multiple);
  Runtime& runtime = process.runtime();
  runtime.thread_level = level;
  runtime.main_thread = std::this_thread::get_id();
  for (const auto& comm : {runtime.world, runtime.self}) process.predefine(comm->name(), comm);
  process.world_phase = Process::Phase::running;
  record_environment(process, level);
}

}  // namespace

Runtime::Runtime(Process& process, std::shared_ptr<bootstrap::Launcher> started_by, bool is_threaded,
                 std::unique_ptr<transport::Network> network)
    : launcher(std::move(started_by)),
      profiling(process, launcher->identity()),
      engine(
          *launcher, is_threaded, profiling.recorder() != nullptr,
          [this](const std::exception& error) { end_job(launcher.get(), &engine.node(), 1, describe(error).what()); }),
      watch(process, engine),
      requests(process.table<Request>(), engine),
      send_space(engine),
      remote_access(collectives, process.gpus()) {
  try {
    engine.open_network(std::move(network));
  } catch (const std::exception& error) {
    fail_to_start(*launcher, &engine.node(), error);
  }
  const auto make = [&](const char* name, messaging::PeerList members, int rank, messaging::Context::Fixed number) {
    auto comm = std::make_shared<Communicator>(*this, std::move(members), rank);
    comm->open(messaging::Context::make(number, 0));
    comm->set_name(name);
    comm->set_error_handler(initial_error_handler(process));
    return comm;
  };
  world = make("MPI_COMM_WORLD", messaging::PeerList::range(0, world_size()), world_rank(), messaging::Context::world);
  self = make("MPI_COMM_SELF", messaging::PeerList::range(world_rank(), 1), 0, messaging::Context::self);
}

void Runtime::allow_threads() {
  engine.allow_threads();
  requests.allow_threads();
}

void Runtime::drain(const std::function<bool(const Communicator&)>& chosen) {
  engine.wait({}, [&] { return !requests.has_abandoned(chosen) && !engine.has_backlog(); });
}

// Sessions are independent, so threads may use them at once whatever level each has.
void begin_session(Process& process) {
  const std::lock_guard lock(process.lifetime.mutex);
  start_runtime(process, true);
  ++process.lifetime.open_sessions;
  stay_until_exit(process);
}

void end_session(Process& process) {
  const std::lock_guard lock(process.lifetime.mutex);
  --process.lifetime.open_sessions;
  stop_runtime_if_exiting(process);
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

// Other threads may begin and end sessions until every rank is here, and the callbacks may wait for them. Only then is
// it known whether any rank has had one, for whose sake all must stay.
void finalize(Process& process) {
  if (process.world_phase != Process::Phase::running)
    fail(ErrorClass::other, "called {}",
         process.world_phase == Process::Phase::finalized ? "twice" : "before MPI_Init");
  Runtime& runtime = process.runtime();
  for (const auto& comm : {runtime.self, runtime.world}) comm->attributes.clear(*comm);
  drain_for_other_jobs(runtime);
  meet_to_finalize(runtime, true);
  const std::lock_guard lock(process.lifetime.mutex);
  const bool does_any_stay = meet_to_finalize(runtime, process.lifetime.pid != 0);
  process.world_phase = Process::Phase::finalized;
  for (const auto& comm : {runtime.self, runtime.world}) process.table<Communicator>().withdraw(*comm);
  if (!does_any_stay) return stop_runtime(process);
  stay_until_exit(process);
  stop_runtime_if_exiting(process);
}

void abort(Process& process, Handle<Communicator> comm, int code) {
  // A status has eight bits, and must not look like success by accident.
  const int status = code % 256 == 0 && code != 0 ? 1 : code;
  if (process.phase() == Process::Phase::running && process.runtime().engine.failures().are_tolerated() &&
      comm.object() == process.runtime().self.get()) {
    std::fflush(nullptr);
    _exit(status);
  }
  end_job(process, status, text("MPI_Abort was called with error code {}", code));
}

void initialized(Process& process, Out<int> flag) { flag.set(process.world_phase != Process::Phase::not_started); }
void finalized(Process& process, Out<int> flag) { flag.set(process.world_phase == Process::Phase::finalized); }
void query_thread(Process& process, Out<ThreadLevel> provided) { provided.set(process.runtime().thread_level); }

void is_thread_main(Process& process, Out<int> flag) {
  flag.set(std::this_thread::get_id() == process.runtime().main_thread);
}

}  // namespace call
}  // namespace weft::mpi
