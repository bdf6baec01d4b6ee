// Makes sure that no process outlives a launcher that is killed.
//
// The launcher is two processes. The one that the user started stays as the guardian, and its child, the supervisor,
// runs the job in a session of its own. Both adopt orphaned descendants, and whichever outlives the other kills them.
#pragma once

#include <csignal>
#include <functional>
#include <set>

namespace weft::tools {

// The supervisor gets this signal when the guardian has died.
inline int guardian_lost_signal() { return SIGRTMIN; }

struct Signals {
  sigset_t watched;       // Blocked in the supervisor, for it to read.
  sigset_t initial_mask;  // For the ranks to start with.
};

// Returns the supervisor's exit status, in both processes.
int run_guarded(const std::function<int(const Signals&)>& supervise);

// Kills and reaps the job's processes among the caller's descendants. With `spared`, the launchers of spawned
// jobs that have disconnected are put there instead.
void kill_descendants(std::set<pid_t>* spared = nullptr);

}  // namespace weft::tools
