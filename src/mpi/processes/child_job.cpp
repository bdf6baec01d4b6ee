#include "mpi/processes/child_job.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <future>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "bootstrap/environment.hpp"

namespace weft::mpi {
namespace {

std::string launcher_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(launcher_path), &library);
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path().parent_path() / "bin/mpiexec";
}

std::vector<char*> as_c_list(std::vector<std::string>& words) {
  std::vector<char*> list(words.size() + 1);
  std::ranges::transform(words, list.begin(), [](std::string& word) { return word.data(); });
  return list;
}

// A rank is often bound to one core, but its children may use all that its launcher may.
void widen_affinity() {
  cpu_set_t own, launchers;
  if (sched_getaffinity(0, sizeof own, &own) != 0 || sched_getaffinity(getppid(), sizeof launchers, &launchers) != 0)
    return;
  CPU_OR(&own, &own, &launchers);
  sched_setaffinity(0, sizeof own, &own);
}

pid_t start(std::vector<std::string> arguments, const std::string& assignment) {
  arguments.insert(arguments.begin(), launcher_path());
  std::vector<std::string> environment{assignment};
  for (char** entry = environ; *entry; ++entry) environment.emplace_back(*entry);
  widen_affinity();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);  // to none
  pid_t process = 0;
  const int error = posix_spawn(&process, arguments[0].c_str(), &actions, &attributes, as_c_list(arguments).data(),
                                as_c_list(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail(ErrorClass::spawn, "cannot run {}: {}", arguments[0], std::strerror(error));
  return process;
}

}  // namespace

// The launcher ends with the thread that has started it, so that thread is one that lives as long.
ChildJob::ChildJob(std::vector<std::string> arguments, const std::string& assignment, OnFailure on_failure) {
  std::packaged_task<void()> starting([&] { launcher_ = start(std::move(arguments), assignment); });
  std::future<void> started = starting.get_future();
  thread_ = start_thread([this, starting = std::move(starting), on_failure = std::move(on_failure)]() mutable {
    starting();
    if (launcher_ != 0) await_end(on_failure);
  });
  try {
    started.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

ChildJob::~ChildJob() {
  if (state_ == State::starting) signal_launcher(SIGKILL);
  thread_.join();
}

// It counts as success if the program has reaped the launcher itself.
void ChildJob::await_end(const OnFailure& on_failure) {
  siginfo_t end{};
  TEMP_FAILURE_RETRY(waitid(P_PID, launcher_, &end, WEXITED | WNOWAIT));
  std::unique_lock lock(reaping_);
  if (end.si_pid != 0) {
    waitpid(launcher_, nullptr, WNOHANG);
    status_ = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
  }
  const bool was_adopted = state_.exchange(State::ended) == State::adopted;
  lock.unlock();
  if (was_adopted && status_ != 0) on_failure(status_);
}

void ChildJob::signal_launcher(int signal) {
  const std::lock_guard lock(reaping_);
  if (!has_ended()) kill(launcher_, signal);
}

// The launcher shows that it has obeyed by leading a session.
void ChildJob::detach() {
  if (State expected = State::adopted; !state_.compare_exchange_strong(expected, State::detached)) return;
  signal_launcher(bootstrap::detach_signal());
  while (!has_ended() && getsid(launcher_) != launcher_) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void ChildJob::require_running() const {
  if (has_ended())
    fail(ErrorClass::spawn, "the new processes ended with status {} before they had all called MPI_Init", status_);
}

void ChildJob::adopt() {
  if (State expected = State::starting; !state_.compare_exchange_strong(expected, State::adopted) && status_ != 0)
    fail(ErrorClass::spawn, "the new processes ended with status {}", status_);
}

}  // namespace weft::mpi
