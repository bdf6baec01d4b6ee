#include "mpiexec/binding.hpp"

#include <algorithm>

#include "common/words.hpp"

namespace weft::tools {
namespace {

bool contains(const Cpus& cpus, int cpu) { return std::binary_search(cpus.begin(), cpus.end(), cpu); }

// `count` parts from `first` on, wrapping round.
Cpus merged(const std::vector<Cpus>& parts, size_t first, size_t count) {
  Cpus cpus;
  for (size_t i = 0; i < std::min(count, parts.size()); ++i) {
    const Cpus& part = parts[(first + i) % parts.size()];
    cpus.insert(cpus.end(), part.begin(), part.end());
  }
  std::sort(cpus.begin(), cpus.end());
  return cpus;
}

std::vector<Cpus> overlapping(std::vector<Cpus> parts, const Cpus& domain) {
  std::erase_if(parts, [&](const Cpus& part) {
    return std::none_of(part.begin(), part.end(), [&](int cpu) { return contains(domain, cpu); });
  });
  return parts.empty() ? std::vector<Cpus>{domain} : parts;
}

// The cores of --cpu-set, in its order.
std::vector<Cpus> chosen_cores(const BindingPolicy& policy, Topology& topology) {
  const std::vector<Cpus> cores = topology.parts(policy.cpu);
  std::vector<Cpus> chosen;
  for (const int core : policy.cpu_set) {
    if (core >= std::ssize(cores))
      stop(exit_status::usage, "the list of cores names core {}, but this job has {}, from 0 on", core, cores.size());
    chosen.push_back(cores[core]);
  }
  return chosen;
}

std::vector<Cpus> usable_parts(const BindingPolicy& policy, Level level, Topology& topology) {
  std::vector<Cpus> parts = topology.parts(level);
  if (policy.in_system_order && level == Level::hwthread) std::sort(parts.begin(), parts.end());
  if (policy.cpu_set.empty()) return parts;
  std::vector<Cpus> chosen = chosen_cores(policy, topology);
  if (policy.is_cpu_set_ordered && level == policy.cpu) return chosen;
  const Cpus usable = merged(chosen, 0, chosen.size());
  for (Cpus& part : parts) std::erase_if(part, [&](int cpu) { return !contains(usable, cpu); });
  std::erase(parts, Cpus());
  return parts;
}

std::vector<Cpus> domains_of(const BindingPolicy& policy, Topology& topology) {
  // Mapping by core with several cores a rank means consecutive cores, not that many within one core.
  const bool wider_than_domain = policy.cpus_per_rank && policy.map_level <= policy.cpu;
  const std::vector<Cpus> parts = usable_parts(policy, wider_than_domain ? Level::machine : policy.map_level, topology);
  const size_t step = policy.parts_per_domain;
  std::vector<Cpus> domains;
  for (size_t first = 0; first < parts.size(); first += step)
    domains.push_back(merged(parts, first, std::min(step, parts.size() - first)));
  return domains;
}

bool asks_for_size(const BindingPolicy& policy) {
  return policy.bind_level || policy.cpus_per_rank || policy.is_cpu_set_ordered;
}

std::vector<Cpus> bind_as_listed(const BindingPolicy& policy, int ranks, Topology& topology) {
  const Cpus allowed = usable_parts(policy, Level::machine, topology)[0];
  std::vector<Cpus> bindings(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    bindings[rank] = policy.listed_cpus[rank % policy.listed_cpus.size()];
    for (const int cpu : bindings[rank])
      if (!contains(allowed, cpu))
        stop(exit_status::usage, "CPU {} is listed, but this job may use only {}", cpu, in_ranges(allowed));
  }
  return bindings;
}

Cpus cpus_in_ranges(const BindingPolicy& policy, const std::vector<CoreRange>& ranges, int rank, Topology& topology) {
  const std::vector<Cpus> packages = topology.parts(Level::package), all_cores = topology.parts(policy.cpu);
  std::vector<Cpus> chosen;
  for (const CoreRange& range : ranges) {
    if (range.package >= std::ssize(packages))
      stop(exit_status::usage, "the rank file gives rank {} package {}, but this job has {}, from 0 on", rank,
           *range.package, packages.size());
    const std::vector<Cpus> cores = range.package ? overlapping(all_cores, packages[*range.package]) : all_cores;
    const int last = range.last.value_or(static_cast<int>(cores.size()) - 1);
    if (last >= std::ssize(cores))
      stop(exit_status::usage, "the rank file gives rank {} core {}, but this job has {} there, from 0 on", rank, last,
           cores.size());
    chosen.push_back(merged(cores, range.first, last - range.first + 1));
  }
  return merged(chosen, 0, chosen.size());
}

void check_that_ranks_fit(const BindingPolicy& policy, size_t ranks, size_t parts, bool is_whole_host) {
  if (!policy.cpus_per_rank || policy.may_overload || ranks * *policy.cpus_per_rank <= parts) return;
  const char* unit = policy.bind_level.value_or(policy.cpu) == Level::hwthread ? "hardware thread" : "core";
  stop(exit_status::usage, "{} of {} each cannot fit the {} of {}. Ask for fewer, or add --oversubscribe",
       counted(ranks, "rank"), counted(*policy.cpus_per_rank, unit), parts,
       is_whole_host ? "the host" : "the part that they are mapped to");
}

}  // namespace

int rank_capacity(const BindingPolicy& policy, Topology& topology) {
  if (policy.ranks_per_domain)
    return checked_rank_count(int64_t{*policy.ranks_per_domain} * domain_count(policy, topology));
  const Level unit = policy.cpus_per_rank && policy.bind_level == Level::hwthread ? Level::hwthread : policy.cpu;
  return std::max(1, static_cast<int>(usable_parts(policy, unit, topology).size()) / policy.cpus_per_rank.value_or(1));
}

int domain_count(const BindingPolicy& policy, Topology& topology) {
  return static_cast<int>(domains_of(policy, topology).size());
}

bool is_plainly_unbound(const BindingPolicy& policy, const Share& share) {
  if (!policy.listed_cpus.empty() || !policy.cpu_set.empty() || !share.listed_cores.empty()) return false;
  if (asks_for_size(policy)) return policy.bind_level == Level::machine;
  const auto ranks = std::ssize(share.ranks);
  return (ranks == 1 && policy.map_level == Level::machine) || ranks > allowed_cpu_count();
}

std::vector<Cpus> bind_ranks(const BindingPolicy& policy, int ranks, Topology& topology) {
  if (!policy.listed_cpus.empty()) return bind_as_listed(policy, ranks, topology);
  const bool has_set = !policy.cpu_set.empty();
  std::vector<Cpus> bindings(ranks, has_set ? usable_parts(policy, Level::machine, topology)[0] : Cpus());
  const std::vector<Cpus> all_parts = usable_parts(policy, policy.bind_level.value_or(policy.cpu), topology);
  const bool shares_all = all_parts.size() < bindings.size() || (has_set && policy.map_level == Level::machine);
  if (asks_for_size(policy) ? policy.bind_level == Level::machine : shares_all) return bindings;

  const std::vector<Cpus> domains = domains_of(policy, topology);
  const size_t in_a_row =
      policy.ranks_per_domain.value_or(policy.bunches ? (ranks + domains.size() - 1) / domains.size() : 1);
  std::vector<std::vector<int>> residents(domains.size());
  for (int rank = 0; rank < ranks; ++rank) residents[rank / in_a_row % domains.size()].push_back(rank);

  const size_t asked_size = policy.cpus_per_rank.value_or(policy.parts_per_rank);
  for (size_t domain = 0; domain < domains.size(); ++domain) {
    const std::vector<Cpus> parts = overlapping(all_parts, domains[domain]);
    const size_t sharers = residents[domain].size();
    check_that_ranks_fit(policy, sharers, parts.size(), domains.size() == 1);
    for (size_t i = 0; i < sharers; ++i) {
      Cpus& cpus = bindings[residents[domain][i]];
      if (asks_for_size(policy))
        cpus = merged(parts, i * asked_size, asked_size);
      else if (sharers <= parts.size())
        cpus = merged(parts, i * parts.size() / sharers, parts.size() / sharers);
      else
        cpus = domains[domain];
    }
  }
  return bindings;
}

std::vector<Cpus> bind_share(const BindingPolicy& policy, const Share& share, Topology& topology) {
  const int count = static_cast<int>(share.ranks.size());
  std::vector<Cpus> bindings(count), by_slot;
  for (int local = 0; local < count; ++local) {
    if (!share.listed_cores.empty() && !share.listed_cores[local].empty()) {
      bindings[local] = cpus_in_ranges(policy, share.listed_cores[local], share.ranks[local], topology);
      continue;
    }
    if (by_slot.empty()) by_slot = bind_ranks(policy, count, topology);
    bindings[local] = by_slot[share.slots[local]];
  }
  return bindings;
}

}  // namespace weft::tools
