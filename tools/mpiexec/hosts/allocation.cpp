#include "mpiexec/hosts/allocation.hpp"

#include <fmt/format.h>
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/host.hpp"
#include "bootstrap/environment.hpp"
#include "common/words.hpp"
#include "mpiexec/hosts/host_file.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_names = 1 << 20;
// PBS often lists hosts by the names of their fast interfaces, which they do not know as their own.
constexpr char name_variable[] = "_WEFT_AGENT_HOST";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// "08-10,12" is 08, 09, 10 and 12. Empty if the ranges are malformed.
Words expand_ranges(std::string_view ranges) {
  Words numbers;
  for (const std::string& range : split(ranges, ',')) {
    const size_t dash = range.find('-');
    const std::string start = range.substr(0, dash);
    const int64_t first = parse_integer(start).value_or(-1), last = parse_integer(range.substr(dash + 1)).value_or(-1);
    if (first < 0 || last < first || start.size() > longest_host_name || numbers.size() + (last - first) > most_names)
      return {};
    for (int64_t number = first; number <= last; ++number) numbers.push_back(text("{:0{}}", number, start.size()));
  }
  return numbers;
}

// "rack[1-2]n[01,05],login" is five names, in Slurm and in Flux.
Words expand_names(std::string_view list, std::string_view source) {
  Words names, stems{""};
  const std::string ended = text("{},", list);
  const auto refuse = [&] {
    stop(exit_status::failed, "{} is \"{:.80}\", which is not a list of hosts", source, list);
  };
  for (size_t at = 0; at < ended.size(); ++at) {
    if (ended[at] == ',') {
      if (!stems[0].empty()) names.insert(names.end(), stems.begin(), stems.end());
      stems = {""};
    } else if (ended[at] == '[') {
      const size_t close = ended.find(']', at);
      const Words numbers = close == std::string::npos ? Words() : expand_ranges(ended.substr(at + 1, close - at - 1));
      if (numbers.empty() || names.size() + stems.size() * numbers.size() > most_names) refuse();
      for (const std::string& stem : std::exchange(stems, {}))
        for (const std::string& number : numbers) stems.push_back(stem + number);
      at = close;
    } else {
      for (std::string& stem : stems) stem += ended[at];
    }
    if (stems.back().size() > longest_host_name) refuse();
  }
  return names;
}

// Of a heterogeneous job's components, only the first is used.
std::string slurm_variable(const std::string& name) {
  const std::string value = variable(name.c_str());
  return value.empty() ? variable((name + "_HET_GROUP_0").c_str()) : value;
}

Allocation slurm_allocation() {
  Allocation allocation{Allocation::System::slurm};
  for (const std::string& name : expand_names(slurm_variable("SLURM_JOB_NODELIST"), "SLURM_JOB_NODELIST"))
    allocation.hosts.push_back({name, 1});
  // "2(x3),1" is two tasks on each of three hosts, then one.
  auto host = allocation.hosts.begin();
  for (const std::string& group : split(slurm_variable("SLURM_TASKS_PER_NODE"), ',')) {
    const size_t open = group.find("(x");
    const int tasks = parse_count(group.substr(0, open), "SLURM_TASKS_PER_NODE");
    const std::string times = open == std::string::npos ? "1" : group.substr(open + 2, group.size() - open - 3);
    for (int left = parse_count(times, "SLURM_TASKS_PER_NODE"); left > 0 && host != allocation.hosts.end(); --left)
      (host++)->slots = tasks;
  }
  return allocation;
}

std::string ask_flux(const char* command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are constants
  FILE* pipe = popen(text("({}) 2>&1", command).c_str(), "re");
  if (!pipe) fail_with_errno("run flux");
  std::string answer;
  for (int letter; (letter = std::fgetc(pipe)) != EOF;) answer += static_cast<char>(letter);
  answer = join(split(answer, '\n'), " ");
  if (pclose(pipe) != 0) stop(exit_status::failed, "FLUX_URI is set, but \"{}\" failed: {}", command, answer);
  return answer;
}

Allocation flux_allocation() {
  Allocation allocation{Allocation::System::flux};
  const Words names = expand_names(ask_flux("flux getattr hostlist"), "Flux's hostlist");
  // "rank[0-1]/core[0-3],gpu0 rank2/core0", where a rank is a broker.
  std::vector<int> cores(names.size());
  for (const std::string& group : split(ask_flux("flux kvs get resource.R | flux R decode --short"), ' ')) {
    const size_t slash = group.find('/');
    const Words parts = expand_names(group.substr(slash + 1), "Flux's resource set");
    for (const std::string& broker : expand_names(group.substr(0, slash), "Flux's resource set"))
      for (size_t part = 0; part < parts.size() && parts[part].starts_with("core"); ++part)
        ++cores.at(parse_integer(broker.substr(std::string_view("rank").size())).value_or(-1));
  }
  for (size_t broker = 0; broker < names.size(); ++broker) {
    if (cores[broker] == 0) continue;
    allocation.hosts.push_back({names[broker], cores[broker]});
    allocation.flux_brokers.emplace(names[broker], broker);
  }
  return allocation;
}

// "node1 4 node2 2"
Allocation lsf_allocation() {
  Allocation allocation{Allocation::System::lsf};
  const Words words = split(variable("LSB_MCPU_HOSTS"), ' ');
  if (words.size() % 2 != 0)
    stop(exit_status::failed, "LSB_MCPU_HOSTS is \"{:.80}\", which is not pairs of a host and its slots",
         variable("LSB_MCPU_HOSTS"));
  for (size_t at = 0; at < words.size(); at += 2)
    allocation.hosts.push_back(parse_host_list(words[at] + ":" + words[at + 1], "LSB_MCPU_HOSTS").front());
  return allocation;
}

// One step for all hosts, because a Slingshot network lets only the tasks of one step reach each other.
BatchStarter slurm_starter(const Words& names) {
  Environment environment = Environment::inherited();
  // These describe the ranks. The step has one task a host, which needs all of the job's CPUs and GPUs there.
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK",
                           "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_GPU", "SLURM_DISTRIBUTION", "SLURM_EXACT",
                           "SLURM_GPUS", "SLURM_GPU_BIND", "SLURM_TRES_BIND"})
    for (const char* suffix : {"", "_HET_GROUP_0", "_PACK_GROUP_0"}) environment.unset(std::string(name) + suffix);
  // Older versions know no such flags, and ignore the variables. Without the second, a step gets one task's GPUs.
  environment.set("SLURM_OVERLAP", "1");
  environment.set("SLURM_EXTERNAL_LAUNCHER", "1");
  return {{{"srun", text("--nodes={}", names.size()), text("--ntasks={}", names.size()), "--ntasks-per-node=1",
            "--nodelist=" + join(names, ","), "--cpu-bind=none", "--kill-on-bad-exit=0", "--wait=0", "--export=ALL"}},
          environment};
}

bool is_in_path(const char* program) {
  const Words folders = split(variable("PATH"), ':');
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return access((folder + "/" + program).c_str(), X_OK) == 0; });
}

// The batch system's stand-in for ssh, which a host's name and a command follow. Empty if it has none here.
Words remote_starter(Allocation::System system) {
  using enum Allocation::System;
  Words command;
  if (system == pbs && !variable("PBS_ENVIRONMENT").empty()) command = {"pbs_tmrsh"};
  if (system == lsf) command = {"blaunch", "-n", "-no-shell"};
  if (system == grid_engine) command = {"qrsh", "-inherit", "-nostdin", "-noshell"};
  return command.empty() || is_in_path(command[0].c_str()) ? command : Words();
}

}  // namespace

std::optional<std::string> Allocation::find(const std::string& name) const {
  for (const Host& host : hosts)
    if (is_same_host(host.name, name)) return host.name;
  return std::nullopt;
}

std::optional<BatchStarter> Allocation::starter_for(const Words& names) const {
  if (system == System::slurm) return slurm_starter(names);
  BatchStarter starter{.environment = Environment::inherited()};
  if (system == System::flux) {
    std::vector<int> brokers;
    for (const std::string& name : names) brokers.push_back(flux_brokers.at(name));
    std::sort(brokers.begin(), brokers.end());
    starter.commands = {{"flux", "exec", "--noinput", text("--rank={}", fmt::join(brokers, ","))}};
    return starter;
  }
  const Words command = remote_starter(system);
  if (command.empty()) return std::nullopt;
  for (const std::string& name : names) {
    Words& words = starter.commands.emplace_back(command);
    words.insert(words.end(), {name, "/usr/bin/env", text("{}={}", name_variable, name)});
  }
  starter.passes_environment = false;
  return starter;
}

Allocation find_allocation(std::string_view system) {
  using enum Allocation::System;
  // A job that a rank starts stays on that rank's host.
  if (!variable(bootstrap::listener_variable).empty()) return {};
  const auto is_wanted = [&](std::string_view name) { return system.empty() || system == name; };
  const auto is_in = [&](std::string_view name, const char* sign) {
    return is_wanted(name) && !variable(sign).empty();
  };
  // Flux can run inside the others. Its tasks have a job id, and its batch scripts do not.
  if (is_in("flux", "FLUX_URI")) return variable("FLUX_JOB_ID").empty() ? flux_allocation() : Allocation();
  if (is_wanted("slurm") && !slurm_variable("SLURM_JOB_NODELIST").empty()) return slurm_allocation();
  if (is_in("pbs", "PBS_NODEFILE")) return {pbs, read_host_file(variable("PBS_NODEFILE"))};
  if (is_in("lsf", "LSB_MCPU_HOSTS")) return lsf_allocation();
  if (is_in("lsf", "LSB_DJOB_HOSTFILE")) return {lsf, read_host_file(variable("LSB_DJOB_HOSTFILE"))};
  if (is_in("sge", "PE_HOSTFILE")) return {grid_engine, read_grid_engine_file(variable("PE_HOSTFILE"))};
  if (is_in("cobalt", "COBALT_NODEFILE")) return {none, read_host_file(variable("COBALT_NODEFILE"))};
  if (is_in("ll", "LOADL_HOSTFILE")) return {none, read_host_file(variable("LOADL_HOSTFILE"))};
  return {};
}

bool was_started_by_rank() {
  return !variable(bootstrap::listener_variable).empty() || !variable(bootstrap::parent_variable).empty();
}

std::string name_in_allocation() {
  std::string name = variable(name_variable);
  if (name.empty() && variable("FLUX_URI").empty()) name = variable("SLURMD_NODENAME");
  return name.empty() ? host_name() : name;
}

bool is_same_host(std::string_view first, std::string_view second) {
  if (first.size() > second.size()) std::swap(first, second);
  return strncasecmp(first.data(), second.data(), first.size()) == 0 &&
         (first.size() == second.size() || second[first.size()] == '.');
}

bool is_local(const std::string& host) {
  static const std::string own_name = host_name();
  return is_one_of(host, {"localhost", "localhost.localdomain", "127.0.0.1"}) || is_same_host(host, own_name);
}

const Host* find_host(const Hosts& hosts, const std::string& name) {
  const auto without_user = [](std::string_view login) { return login.substr(login.find('@') + 1); };
  const bool is_here = is_local(name);
  const auto found = std::ranges::find_if(hosts, [&](const Host& host) {
    return is_same_host(without_user(host.name), without_user(name)) || (is_here && is_local(host.name));
  });
  return found == hosts.end() ? nullptr : &*found;
}

}  // namespace weft::tools
