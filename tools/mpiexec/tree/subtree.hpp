// The hosts below this one. It starts a few of them, and gives each of those a part of the rest to start.
#pragma once

#include <list>

#include "mpiexec/tree/branch.hpp"
#include "mpiexec/tree/roll_call.hpp"

namespace weft::tools {

class Subtree {
 public:
  Subtree(Job& job, Output& output, const sigset_t& signal_mask)
      : job_(job), output_(output), signal_mask_(signal_mask) {}

  void start();
  void watch(Poller& poller);
  // Acts on what has arrived.
  void advance();
  void process_ended(pid_t process, int wait_status);
  void broadcast(Kind kind, const Words& fields = {});
  // Tells the hosts that the job has failed, and gives up on those that have not answered yet.
  void end();
  void signal_starters(int signal) const;

  bool is_starting() const;
  bool has_running_ranks() const;
  bool is_done() const;
  bool has_running_starters() const;

 private:
  void start_branches(const std::vector<Share>& shares);
  void start_branch(const Plan& its_plan);
  bool awaits_roll_call() const { return roll_call_ && branches_.empty(); }

  Job& job_;
  Output& output_;
  sigset_t signal_mask_;
  std::list<Starter> starters_;
  std::optional<RollCall> roll_call_;
  std::list<Branch> branches_;
};

}  // namespace weft::tools
