#include "mpiexec/plan.hpp"

#include <unistd.h>

#include "base/host.hpp"
#include "base/random.hpp"
#include "base/settings.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/hosts/job_map.hpp"

namespace weft::tools {
namespace {

EnvironmentOptions combine(EnvironmentOptions shared, const EnvironmentOptions& own) {
  if (own.inherit_all) shared.inherit_all = own.inherit_all;
  for (const std::string& name : own.inherited_names) {
    shared.inherited_names.push_back(name);
    if (std::getenv(name.c_str())) std::erase_if(shared.assignments, [&](auto& entry) { return entry.first == name; });
  }
  shared.excluded_names.insert(shared.excluded_names.end(), own.excluded_names.begin(), own.excluded_names.end());
  shared.assignments.insert(shared.assignments.end(), own.assignments.begin(), own.assignments.end());
  return shared;
}

void add_programs(Plan& plan, const Options& options, const std::vector<int>& counts) {
  for (const ProgramOptions& asked : options.programs) {
    const int count = counts[plan.programs.size()];
    plan.size += count;
    const std::string& folder = asked.working_directory.empty() ? options.working_directory : asked.working_directory;
    plan.programs.push_back({count, asked.command, folder.empty() ? "" : absolute_path(folder),
                             combine(options.environment, asked.environment), asked.search_path, asked.file_mask});
  }
}

int slot_count(const Hosts& hosts) {
  int slots = 0;
  for (const Host& host : hosts) slots = std::min(slots + *host.slots, most_ranks);
  return slots;
}

bool asks_for_remote_shell(const Options& options) {
  return is_one_of(options.launcher, {"ssh", "rsh"}) || (options.launcher.empty() && !options.remote_shell.empty());
}

Words remote_shell(const Options& options) {
  // Beside -launcher slurm and its like, the default would be that system's starter.
  const bool takes_default =
      !std::getenv(settings::remote_shell.name) && is_one_of(options.launcher, {"", "ssh", "rsh"});
  const std::string& named =
      options.remote_shell.empty() && takes_default ? options.default_remote_shell : options.remote_shell;
  // Hydra takes a path here, which may have spaces.
  if (access(named.c_str(), X_OK) == 0) return {named};
  Words command = split_command(!named.empty()              ? named
                                : options.launcher == "rsh" ? "rsh"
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

void run_here(Plan& plan, Share share) {
  share.host = plan.here.host;
  plan.here = std::move(share);
}

void plan_tree(Plan& plan, const Options& options, const Allocation& allocation, std::vector<Share> shares) {
  const auto remote = std::ranges::find_if(shares, [](const Share& share) { return !is_local(share.host); });
  if (options.launcher == "fork")
    stop(exit_status::usage, "-launcher fork starts ranks only on this host, and not on {}", remote->host);
  // Input travels over one link, so its host comes first, which the launcher starts itself.
  const auto reader = std::ranges::find_if(shares, [&](const Share& share) { return plan.reads_input(share); });
  if (reader != shares.end()) std::rotate(shares.begin(), reader, reader + 1);
  if (!asks_for_remote_shell(options)) plan.batch_starter = batch_starter(allocation, shares);
  for (Share& share : shares) {
    if (!plan.batch_starter && is_local(share.host))
      run_here(plan, std::move(share));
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
  for (const std::string& name : variables.excluded_names) environment.unset(name);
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

bool Plan::reads_input(const Share& share) const {
  return input_rank && std::ranges::binary_search(share.ranks, *input_rank);
}

Plan make_plan(const Options& options, Topology& local_topology) {
  // Process ids repeat between containers that share a network, where ranks make socket names from the job's name.
  Plan plan{.job_name = text("weft_{}_{:x}", getpid(), random_number()),
            .environment = Environment::inherited(),
            .binding = options.binding,
            .report_bindings = options.report_bindings,
            .output = options.output,
            // A rank that is killed loses what it has buffered, and a terminal gets each line at once.
            .output_is_terminal = isatty(STDOUT_FILENO) != 0 || options.tolerance != Tolerance::none,
            .input_rank = options.input_rank,
            .tolerance = options.tolerance,
            .shows_crashes = settings::crash_stacks.enabled(),
            .here = {host_name()},
            .time_limit_seconds = options.time_limit_seconds};
  const Allocation allocation = options.launcher == "fork" ? Allocation() : find_allocation(options.resource_manager);
  JobMap map = map_job(options, allocation.hosts, local_topology);
  add_programs(plan, options, map.ranks_of_programs);
  if (plan.input_rank >= plan.size)
    stop(exit_status::usage, "rank {} is to read the input, but the job has {}", *plan.input_rank,
         counted(plan.size, "rank"));
  plan.universe_size = std::max(plan.size, options.universe_size.value_or(slot_count(map.offered)));
  plan.offered = std::move(map.offered);
  plan.process_mapping = std::move(map.process_mapping);
  if (map.shares.size() == 1 && is_local(map.shares[0].host))
    run_here(plan, std::move(map.shares[0]));
  else
    plan_tree(plan, options, allocation, std::move(map.shares));
  return plan;
}

}  // namespace weft::tools
