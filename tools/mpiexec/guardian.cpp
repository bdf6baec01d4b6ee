#include "mpiexec/guardian.hpp"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "bootstrap/environment.hpp"
#include "common/words.hpp"
#include "mpiexec/debugging/mpir.hpp"
#include "status/notices.hpp"

namespace weft::tools {
namespace {

constexpr char detached_name[] = "weft-detached";

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

Signals block_signals() {
  Signals signals{};
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&signals.watched);
  for (const int signal : {SIGCHLD, SIGCONT, guardian_lost_signal(), bootstrap::detach_signal(), process_table_signal})
    sigaddset(&signals.watched, signal);
  // What nohup or a shell has set to be ignored stays so, for the ranks too.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGXCPU})
    if (!is_ignored(signal)) sigaddset(&signals.watched, signal);
  sigset_t blocked = signals.watched;
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_BLOCK, &blocked, &signals.initial_mask);
  return signals;
}

// It outlives the rank that has spawned it, and the name asks that rank's launcher to spare it.
void detach() {
  prctl(PR_SET_PDEATHSIG, 0);
  prctl(PR_SET_NAME, detached_name);
  setsid();
}

bool is_detached(pid_t process) {
  std::string name;
  return std::ifstream(text("/proc/{}/comm", process)) >> name && name == detached_name;
}

// Passes signals on until the supervisor ends.
int guard(pid_t supervisor, const sigset_t& watched) {
  int status = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&watched, nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    if (signal == process_table_signal) show_process_table();
    if (signal == bootstrap::detach_signal())
      detach();
    else
      kill(supervisor, signal);
    if (signal == SIGTSTP) raise(SIGSTOP);
  }
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  kill_descendants();
  const int signal = WTERMSIG(status);
  stop(exit_status::of_signal(signal), "the launcher's supervisor was killed by signal {} ({})", signal,
       strsignal(signal));
}

// Children that the guardian inherited through exec are in its session, where no process of the job can be.
pid_t session_outside_job = 0;

// Returns whether there were any. Their own children then become the caller's.
bool kill_children(std::set<pid_t>* spared) {
  DIR* processes = opendir("/proc");
  if (!processes) return false;
  bool found = false;
  std::vector<pid_t> killed;
  while (const dirent* entry = readdir(processes)) {
    const pid_t process = parse_integer(entry->d_name).value_or(0);
    if (process <= 0 || getsid(process) == session_outside_job) continue;
    const pid_t reaped = waitpid(process, nullptr, WNOHANG);  // Fails unless it is a child.
    if (reaped == 0 && spared && is_detached(process))
      spared->insert(process);
    else if (reaped == 0 && kill(process, SIGKILL) == 0)
      killed.push_back(process);
    found |= reaped > 0;
  }
  closedir(processes);
  for (const pid_t process : killed) waitpid(process, nullptr, 0);
  return found || !killed.empty();
}

}  // namespace

int run_guarded(const std::function<int(const Signals&)>& supervise) {
  const Signals signals = block_signals();
  const pid_t guardian = getpid();
  session_outside_job = getsid(0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t supervisor = fork();
  if (supervisor < 0) fail_with_errno("start the launcher's supervisor");
  if (supervisor > 0) return guard(supervisor, signals.watched);

  // With a session and a name of its own, it survives a SIGKILL to the launcher's process group or name.
  setsid();
  prctl(PR_SET_NAME, supervisor_name);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, guardian_lost_signal());
  if (getppid() != guardian) return exit_status::failed;
  try {
    return supervise(signals);
  } catch (...) {
    kill_descendants();
    throw;
  }
}

void kill_descendants(std::set<pid_t>* spared) {
  do {
    if (spared) spared->clear();
  } while (kill_children(spared));
}

}  // namespace weft::tools
