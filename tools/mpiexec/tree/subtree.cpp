#include "mpiexec/tree/subtree.hpp"

#include "common/words.hpp"
#include "mpiexec/channel.hpp"

namespace weft::tools {

void Subtree::start() {
  if (job_.plan().batch_starter)
    roll_call_.emplace(job_.plan(), starters_, signal_mask_);
  else if (!job_.plan().below.empty())
    start_branches(job_.plan().below);
}

// Neighbours stay together, so that their ranks' questions about each other are answered low in the tree.
void Subtree::start_branches(const std::vector<Share>& shares) {
  const size_t count = job_.plan().branch_count();
  Plan plan = job_.plan();
  for (size_t branch = 0; branch < count; ++branch) {
    const auto first = shares.begin() + branch * shares.size() / count;
    plan.here = *first;
    plan.below.assign(first + 1, shares.begin() + (branch + 1) * shares.size() / count);
    try {
      start_branch(plan);
    } catch (const Failure& failure) {
      stop(exit_status::failed, "cannot start ranks on {}: {}", first->host, failure.message);
    }
  }
}

void Subtree::start_branch(const Plan& its_plan) {
  const int timeout = its_plan.host_timeout_seconds;
  if (!its_plan.here.address.empty()) {
    Link link(its_plan.here.address, its_plan.key, timeout);
    branches_.emplace_back(job_, output_.connect_branch(), its_plan, std::move(link), nullptr);
    return;
  }
  // Nothing of the user's passes through the far host's shell: it all travels in the plan.
  Words command = its_plan.remote_shell;
  command.push_back(its_plan.here.host);
  for (const std::string& word : agent_command()) command.push_back(tools::quoted(word));
  Channel down = make_pipe(), up = make_pipe();
  Starter& starter =
      starters_.emplace_back(command, Environment::inherited(), signal_mask_, down.reader.number(), up.writer.number());
  Link link(std::move(up.reader), std::move(down.writer), timeout);
  branches_.emplace_back(job_, output_.connect_branch(), its_plan, std::move(link), &starter);
}

void Subtree::watch(Poller& poller) {
  for (Starter& starter : starters_) starter.watch(poller);
  if (roll_call_) roll_call_->watch(poller);
  for (Branch& branch : branches_) branch.watch(poller);
}

void Subtree::advance() {
  try {
    if (roll_call_) roll_call_->advance();
    if (awaits_roll_call() && roll_call_->is_complete()) start_branches(roll_call_->shares());
  } catch (const Failure& failure) {
    job_.fail(failure);
  }
  for (Branch& branch : branches_) branch.advance();
}

void Subtree::process_ended(pid_t process, int wait_status) {
  for (Starter& starter : starters_) starter.process_ended(process, wait_status);
}

void Subtree::broadcast(Kind kind, const Words& fields) {
  for (Branch& branch : branches_) branch.send(kind, fields);
}

void Subtree::end() {
  roll_call_.reset();
  for (Branch& branch : branches_)
    if (branch.is_starting()) branch.drop();
  broadcast(Kind::job_failed);
}

void Subtree::signal_starters(int signal) const {
  for (const Starter& starter : starters_) starter.signal(signal);
}

bool Subtree::is_starting() const {
  return awaits_roll_call() || std::any_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::is_starting));
}

bool Subtree::has_running_ranks() const {
  return awaits_roll_call() || std::any_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::has_running_ranks));
}

bool Subtree::is_done() const { return std::all_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::is_done)); }

bool Subtree::has_running_starters() const {
  return std::any_of(starters_.begin(), starters_.end(), std::mem_fn(&Starter::is_running));
}

}  // namespace weft::tools
