#include "mpiexec/tree/agent.hpp"

#include <cstdlib>
#include <tuple>

#include "base/settings.hpp"
#include "common/words.hpp"
#include "mpiexec/supervisor.hpp"
#include "mpiexec/tree/door.hpp"
#include "mpiexec/tree/plan_coding.hpp"

namespace weft::tools {
namespace {

// A remote shell does not pass the user's setting on, which then arrives with the plan.
int first_timeout() { return parse_count(settings::host_timeout.text(), settings::host_timeout.name); }

std::string take_key(const Words& arguments) {
  const char* variable = std::getenv(key_variable);
  std::string key = variable ? variable : "";
  unsetenv(key_variable);
  if (arguments.size() > 1) {
    const Descriptor file(open(arguments[1].c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.is_open()) fail_with_errno(text("read the job's key from {}", arguments[1]));
    char bytes[64];
    key.assign(bytes, std::max<ssize_t>(read(file.number(), bytes, sizeof bytes), 0));
  }
  if (key.empty()) stop(exit_status::failed, "the job's key did not reach {}", name_in_allocation());
  return key;
}

// Answers the launcher's roll call, and waits for the parent's call.
Link meet_parent(const std::string& launchers_address, const std::string& key) {
  Door door(key);
  Link launcher(launchers_address, key, first_timeout());
  launcher.send(Kind::present, {name_in_allocation(), std::to_string(door.port())});
  while (!launcher.loss()) {
    Poller poller;
    launcher.watch(poller);
    door.watch(poller);
    poller.wait();
    if (auto parent = door.next_guest()) return {std::move(parent->socket), first_timeout()};
  }
  if (launcher.is_established()) throw Failure{exit_status::failed};
  stop(exit_status::failed, "{} cannot reach the launcher at {}: {}. Give mpiexec another address with -localhost",
       name_in_allocation(), launchers_address, *launcher.loss());
}

Plan receive_plan(Link& link) {
  std::optional<Message> message;
  while (!(message = link.receive())) {
    if (link.loss()) stop(exit_status::failed, "no plan came from the launcher: {}", *link.loss());
    Poller poller;
    link.watch(poller);
    poller.wait();
  }
  return decode_plan(*message);
}

// Where a batch system has passed the launcher's variables on, it has also set this host's, such as its GPUs.
Environment merge_with_own(Environment launchers, bool were_passed_on) {
  for (const char* name : {"HOSTNAME", "HOST", "DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK",
                           "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SLURMD_NODENAME", "PBS_NODENUM", "PBS_TASKNUM"})
    launchers.unset(name);
  Environment base = Environment::inherited(), overrides = std::move(launchers);
  if (were_passed_on) std::swap(base, overrides);
  base.update(overrides);
  // That was for the agents' own step, and not for one that a rank starts.
  base.unset("SLURM_EXTERNAL_LAUNCHER");
  return base;
}

}  // namespace

int act_as_agent(const Words& arguments) {
  const bool has_launchers_variables = std::getenv(key_variable) != nullptr;
  Link link = arguments.empty() ? Link(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO), first_timeout())
                                : meet_parent(arguments[0], take_key(arguments));
  const Plan plan = receive_plan(link);
  link.set_timeout(plan.host_timeout_seconds);
  // A missing folder is reported with the first program that needs it.
  std::ignore = chdir(plan.launchers_folder.c_str());
  return run_guarded([&](const Signals& signals) {
    Parent parent(std::move(link), merge_with_own(plan.environment, has_launchers_variables));
    Topology topology;
    return supervise(plan, topology, signals, &parent);
  });
}

}  // namespace weft::tools
