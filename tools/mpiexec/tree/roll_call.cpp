#include "mpiexec/tree/roll_call.hpp"

#include <cstdlib>

#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/spawner.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_hosts_named = 4;

}  // namespace

void RollCall::KeyFile::write(const std::string& key) {
  const char* home = std::getenv("HOME");
  std::string name = absolute_path(".weft-key-XXXXXX", home ? home : "");
  const Descriptor file(mkstemp(name.data()));
  if (file.is_open()) path = name;
  if (!file.is_open() || ::write(file.number(), key.data(), key.size()) != std::ssize(key))
    fail_with_errno(text("write the job's key to {}", name));
}

void RollCall::KeyFile::remove() {
  if (!path.empty()) unlink(std::exchange(path, "").c_str());
}

RollCall::RollCall(const Plan& plan, std::list<Starter>& starters, const sigset_t& signal_mask)
    : plan_(plan),
      starters_(starters),
      shares_(plan.below),
      door_(plan.key),
      deadline_(Clock::now() + std::chrono::seconds(plan.host_timeout_seconds)) {
  for (Share& share : shares_) absent_.push_back(&share);
  const BatchStarter& batch = *plan.batch_starter;
  Environment environment = batch.environment;
  Words agent = agent_command();
  agent.push_back(text("{}:{}", plan.own_address, door_->port()));
  if (batch.passes_environment) {
    environment.set(key_variable, plan.key);
  } else {
    key_file_.write(plan.key);
    agent.push_back(key_file_.path);
  }
  // Ranks inherit the limit through srun, so it is raised first only where the starters themselves need that.
  if (batch.commands.size() > 1) raise_descriptor_limit(shares_.size(), "hosts");
  for (Words command : batch.commands) {
    command.insert(command.end(), agent.begin(), agent.end());
    starters.emplace_back(command, environment, signal_mask);
  }
  raise_descriptor_limit(shares_.size(), "hosts");
}

void RollCall::watch(Poller& poller) {
  for (Agent& agent : agents_) agent.link.watch(poller);
  if (is_complete()) return;
  door_->watch(poller);
  poller.wake_by(deadline_);
}

void RollCall::advance() {
  while (auto guest = door_ ? door_->next_guest() : std::nullopt)
    agents_.push_back({Link(std::move(guest->socket), plan_.host_timeout_seconds),
                       guest->address.starts_with("127.") ? plan_.own_address : guest->address});
  for (Agent& agent : agents_)
    while (const auto message = agent.link.receive())
      mark_present(message->text(0), text("{}:{}", agent.address, message->number(1)));
  agents_.remove_if([](const Agent& agent) { return agent.link.loss().has_value(); });

  if (is_complete()) {
    door_.reset();
    key_file_.remove();
    return;
  }
  for (const Starter& starter : starters_)
    if (!starter.is_running()) give_up(starter.report());
  if (Clock::now() >= deadline_)
    give_up(text("no answer for {} s; {}", plan_.host_timeout_seconds, starters_.front().report()));
}

void RollCall::mark_present(const std::string& name, const std::string& address) {
  const auto share = std::find_if(absent_.begin(), absent_.end(),
                                  [&](const Share* absent) { return is_same_host(absent->host, name); });
  if (share == absent_.end())
    give_up(text("a host that calls itself {} answered instead. Add -launcher ssh to reach the hosts by name", name));
  (*share)->address = address;
  absent_.erase(share);
  deadline_ = Clock::now() + std::chrono::seconds(plan_.host_timeout_seconds);
}

void RollCall::give_up(std::string_view cause) const {
  Words names;
  for (const Share* share : absent_)
    if (names.size() < most_hosts_named) names.push_back(share->host);
  const size_t unnamed = absent_.size() - names.size();
  stop(exit_status::failed, "cannot start ranks on {}{}: {}", join(names, ", "),
       unnamed ? text(" and {} more", unnamed) : "", cause);
}

}  // namespace weft::tools
