#include "mpiexec/plan.hpp"

#include <unistd.h>

#include <numeric>

#include "base/host.hpp"
#include "base/random.hpp"
#include "base/settings.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/binding.hpp"
#include "mpiexec/hosts/placement.hpp"

namespace weft::tools {
namespace {

// As many processes as Linux can have.
constexpr int most_ranks = 1 << 22;

int checked_rank_count(int64_t count) {
  if (count > most_ranks) stop(exit_status::usage, "{} ranks are more than the limit of {}", count, most_ranks);
  return static_cast<int>(count);
}

bool is_local(const std::string& host) {
  return is_one_of(host, {"localhost", "localhost.localdomain", "127.0.0.1"}) || is_same_host(host, host_name());
}

// Each host once, where it first appears, with all its slots.
Hosts merge_repeats(const Hosts& listed) {
  Hosts hosts;
  std::map<std::string, size_t> positions;
  for (const Host& host : listed) {
    const auto [position, is_new] = positions.emplace(is_local(host.name) ? "" : host.name, hosts.size());
    std::optional<int>& slots = (is_new ? hosts.emplace_back(host) : hosts[position->second]).slots;
    if (!is_new) slots = checked_rank_count(int64_t{slots.value_or(1)} + host.slots.value_or(1));
  }
  return hosts;
}

// A count for each part of a host, as in ppr:2:package, takes the other hosts to be like this one.
std::vector<int> slots_of(const Hosts& hosts, const Options& options, Topology& topology) {
  std::optional<int> each = options.ranks_per_host;
  const bool is_left_open = hosts.size() == 1 && !hosts[0].slots && is_local(hosts[0].name);
  const bool counts_matter = hosts.size() > 1 || (options.programs.size() == 1 && !options.programs[0].ranks);
  if (!each && counts_matter && (options.binding.ranks_per_domain || is_left_open))
    each = rank_capacity(options.binding, topology);
  std::vector<int> slots;
  for (const Host& host : hosts) slots.push_back(checked_rank_count(each.value_or(host.slots.value_or(1))));
  return slots;
}

EnvironmentOptions combine(EnvironmentOptions shared, const EnvironmentOptions& own) {
  if (own.inherit_all) shared.inherit_all = own.inherit_all;
  for (const std::string& name : own.inherited_names) {
    shared.inherited_names.push_back(name);
    if (std::getenv(name.c_str())) std::erase_if(shared.assignments, [&](auto& entry) { return entry.first == name; });
  }
  shared.assignments.insert(shared.assignments.end(), own.assignments.begin(), own.assignments.end());
  return shared;
}

void add_programs(Plan& plan, const Options& options, const std::vector<int>& slots) {
  for (const ProgramOptions& asked : options.programs) {
    const int64_t count = asked.ranks                   ? *asked.ranks
                          : options.programs.size() > 1 ? 1
                                                        : std::accumulate(slots.begin(), slots.end(), int64_t{0});
    plan.size = checked_rank_count(plan.size + count);
    const std::string& folder = asked.working_directory.empty() ? options.working_directory : asked.working_directory;
    plan.programs.push_back({static_cast<int>(count), asked.command, folder.empty() ? "" : absolute_path(folder),
                             combine(options.environment, asked.environment)});
  }
}

// Only for the hosts that get a rank.
std::vector<Share> share_out(const Hosts& hosts, const std::vector<Block>& blocks) {
  std::vector<Share> shares;
  int rank = 0;
  for (const Block& block : blocks) {
    if (block.host == std::ssize(shares)) shares.push_back({hosts[block.host].name});
    for (int i = 0; i < block.ranks; ++i) shares[block.host].ranks.push_back(rank++);
  }
  return shares;
}

bool asks_for_remote_shell(const Options& options) {
  return is_one_of(options.launcher, {"ssh", "rsh"}) || (options.launcher.empty() && !options.remote_shell.empty());
}

Words remote_shell(const Options& options) {
  // Hydra takes a path here, which may have spaces.
  if (access(options.remote_shell.c_str(), X_OK) == 0) return {options.remote_shell};
  Words command = split_command(!options.remote_shell.empty() ? options.remote_shell
                                : options.launcher == "rsh"   ? "rsh"
                                                              : settings::remote_shell.text());
  if (command.empty()) stop(exit_status::usage, "the remote shell's command is blank");
  return command;
}

// A batch system starts all hosts' ranks, even this one's, if all are in its allocation.
std::optional<BatchStarter> batch_starter(const Allocation& allocation, std::vector<Share>& shares) {
  Words names;
  for (const Share& share : shares) {
    const auto name = allocation.find(is_local(share.host) ? name_in_allocation() : share.host);
    if (!name) return std::nullopt;
    names.push_back(*name);
  }
  std::optional<BatchStarter> starter = allocation.starter_for(names);
  for (size_t i = 0; starter && i < shares.size(); ++i) shares[i].host = names[i];
  return starter;
}

int count_in(const settings::Setting& setting) { return parse_count(setting.text(), setting.name); }

void plan_tree(Plan& plan, const Options& options, const Allocation& allocation, std::vector<Share> shares) {
  if (!asks_for_remote_shell(options)) plan.batch_starter = batch_starter(allocation, shares);
  for (Share& share : shares) {
    if (!plan.batch_starter && is_local(share.host))
      plan.here.ranks = std::move(share.ranks);
    else
      plan.below.push_back(std::move(share));
  }
  plan.launchers_folder = current_folder();
  plan.remote_shell = remote_shell(options);
  // Other hosts would look for it from their own folders.
  if (std::string& shell = plan.remote_shell[0]; shell.find('/') != std::string::npos) shell = absolute_path(shell);
  plan.fan_out = count_in(settings::fan_out);
  plan.host_timeout_seconds = count_in(settings::host_timeout);
  plan.key = text("{:016x}{:016x}", random_number(), random_number());
  plan.own_address = options.own_address.empty() ? host_name() : options.own_address;
}

}  // namespace

Environment Program::environment_from(const Environment& launchers) const {
  Environment environment = variables.inherit_all.value_or(true) ? launchers : Environment();
  for (const std::string& name : variables.inherited_names)
    if (const auto value = launchers.get(name)) environment.set(name, *value);
  for (const auto& [name, value] : variables.assignments) environment.set(name, value);
  return environment;
}

int Plan::program_of(int rank) const {
  int program = 0;
  while (rank >= programs[program].ranks) rank -= programs[program++].ranks;
  return program;
}

std::string Plan::name_of(int rank) const { return text("rank {} on {}", rank, here.host); }

Plan make_plan(const Options& options, Topology& local_topology) {
  // Process ids repeat between containers that share a network, where ranks make socket names from the job's name.
  Plan plan{.job_name = text("weft_{}_{:x}", getpid(), random_number()),
            .environment = Environment::inherited(),
            .binding = options.binding,
            .report_bindings = options.report_bindings,
            .label_output = options.label_output,
            .output_is_terminal = isatty(STDOUT_FILENO) != 0,
            .here = {host_name()},
            .time_limit_seconds = options.time_limit_seconds};
  const Allocation allocation = options.launcher == "fork" ? Allocation() : find_allocation();
  Hosts hosts = merge_repeats(options.hosts.empty() ? allocation.hosts : options.hosts);
  if (hosts.empty()) hosts.push_back({"localhost"});
  const std::vector<int> slots = slots_of(hosts, options, local_topology);
  add_programs(plan, options, slots);

  const Round round = make_round(slots, options.binding.hosts_in_turn);
  plan.process_mapping = process_mapping(round, plan.size);
  std::vector<Share> shares = share_out(hosts, deal(round, plan.size));
  if (shares.size() == 1 && is_local(shares[0].host))
    plan.here.ranks = std::move(shares[0].ranks);
  else
    plan_tree(plan, options, allocation, std::move(shares));
  return plan;
}

}  // namespace weft::tools
