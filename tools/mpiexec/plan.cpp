#include "mpiexec/plan.hpp"


#include "base/host.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/binding.hpp"

namespace weft::tools {
namespace {

// As many processes as Linux can have.
constexpr size_t most_ranks = 1 << 22;

// By its spelling alone: a name server may be slow, wrong or absent.
bool is_local(const std::string& host) {
  const std::string name = lower_case(host), own = lower_case(host_name());
  return is_one_of(name, {"localhost", "localhost.localdomain", "127.0.0.1", own}) || own.starts_with(name + ".") ||
         name.starts_with(own + ".");
}

int default_rank_count(const Options& options, Topology& topology) {
  if (options.ranks_per_host) return *options.ranks_per_host;
  if (options.hosts.empty() || (options.hosts.size() == 1 && !options.hosts[0].slots))
    return rank_capacity(options.binding, topology);
  size_t slots = 0;
  for (const Host& host : options.hosts) slots += host.slots.value_or(1);
  return static_cast<int>(std::min(slots, most_ranks + 1));
}

Environment environment_for(const EnvironmentOptions& own, const EnvironmentOptions& shared,
                            const Environment& launchers) {
  Environment environment = own.inherit_all.value_or(shared.inherit_all.value_or(true)) ? launchers : Environment();
  for (const EnvironmentOptions* options : {&shared, &own}) {
    for (const std::string& name : options->inherited_names)
      if (const auto value = launchers.get(name)) environment.set(name, *value);
    for (const auto& [name, value] : options->assignments) environment.set(name, value);
  }
  return environment;
}

}  // namespace

std::string Plan::name_of(int rank) const { return text("rank {} on {}", rank, hosts[ranks[rank].host]); }

std::string Plan::process_mapping() const {
  // Triples of first host, number of hosts, and consecutive ranks on each.
  std::string mapping = "(vector";
  for (int first = 0, end = 0; first < size(); first = end) {
    while (end < size() && ranks[end].host == ranks[first].host) ++end;
    mapping += text(",({},1,{})", ranks[first].host, end - first);
  }
  return mapping + ")";
}

Plan make_plan(const Options& options, Topology& local_topology) {
  for (const Host& host : options.hosts)
    if (!is_local(host.name))
      stop(exit_status::usage, "cannot start ranks on {}: mpiexec starts them on this host only, which is {}",
           host.name, host_name());

  Plan plan{.hosts = {host_name()},
            .binding = options.binding,
            .report_bindings = options.report_bindings,
            .label_output = options.label_output,
            .time_limit_seconds = options.time_limit_seconds};
  const Environment launchers = Environment::inherited();
  for (const ProgramOptions& asked : options.programs) {
    const int count = asked.ranks                   ? *asked.ranks
                      : options.programs.size() > 1 ? 1
                                                    : default_rank_count(options, local_topology);
    if (plan.ranks.size() + count > most_ranks)
      stop(exit_status::usage, "{} ranks are more than one host can run", plan.ranks.size() + count);
    plan.ranks.insert(plan.ranks.end(), count, {.program = static_cast<int>(plan.programs.size()), .host = 0});

    const std::string& folder = asked.working_directory.empty() ? options.working_directory : asked.working_directory;
    plan.programs.push_back({asked.command, folder.empty() ? "" : absolute_path(folder),
                             environment_for(asked.environment, options.environment, launchers)});
  }
  return plan;
}

}  // namespace weft::tools
