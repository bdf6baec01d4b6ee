#include "mpiexec/binding.hpp"

#include <algorithm>

#include "common/failure.hpp"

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

std::vector<Cpus> domains_of(const BindingPolicy& policy, Topology& topology) {
  // Mapping by core with several cores a rank means consecutive cores, not that many within one core.
  const bool wider_than_domain = policy.cpus_per_rank && policy.map_level <= policy.cpu;
  const std::vector<Cpus> parts = topology.parts(wider_than_domain ? Level::machine : policy.map_level);
  const size_t step = policy.parts_per_domain;
  std::vector<Cpus> domains;
  for (size_t first = 0; first < parts.size(); first += step)
    domains.push_back(merged(parts, first, std::min(step, parts.size() - first)));
  return domains;
}

bool asks_for_size(const BindingPolicy& policy) { return policy.bind_level || policy.cpus_per_rank; }

std::vector<Cpus> bind_as_listed(const std::vector<Cpus>& listed, int ranks, Topology& topology) {
  const Cpus allowed = topology.parts(Level::machine)[0];
  std::vector<Cpus> bindings(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    bindings[rank] = listed[rank % listed.size()];
    for (const int cpu : bindings[rank])
      if (!contains(allowed, cpu))
        stop(exit_status::usage, "--bind-to user: CPU {} is not one that this job may use", cpu);
  }
  return bindings;
}

}  // namespace

int rank_capacity(const BindingPolicy& policy, Topology& topology) {
  if (policy.ranks_per_domain) return *policy.ranks_per_domain * static_cast<int>(domains_of(policy, topology).size());
  return std::max(1, static_cast<int>(topology.parts(policy.cpu).size()) / policy.cpus_per_rank.value_or(1));
}

bool is_plainly_unbound(const BindingPolicy& policy, int ranks) {
  if (!policy.listed_cpus.empty()) return false;
  if (asks_for_size(policy)) return policy.bind_level == Level::machine;
  return (ranks == 1 && policy.map_level == Level::machine) || ranks > allowed_cpu_count();
}

std::vector<Cpus> bind_ranks(const BindingPolicy& policy, int ranks, Topology& topology) {
  if (!policy.listed_cpus.empty()) return bind_as_listed(policy.listed_cpus, ranks, topology);
  std::vector<Cpus> bindings(ranks);
  const std::vector<Cpus> all_parts = topology.parts(policy.bind_level.value_or(policy.cpu));
  if (policy.bind_level == Level::machine || (!asks_for_size(policy) && all_parts.size() < bindings.size()))
    return bindings;

  const std::vector<Cpus> domains = domains_of(policy, topology);
  std::vector<std::vector<int>> residents(domains.size());
  for (int rank = 0; rank < ranks; ++rank)
    residents[rank / policy.ranks_per_domain.value_or(1) % domains.size()].push_back(rank);

  const size_t asked_size = policy.cpus_per_rank.value_or(policy.parts_per_rank);
  for (size_t domain = 0; domain < domains.size(); ++domain) {
    const std::vector<Cpus> parts = overlapping(all_parts, domains[domain]);
    const size_t sharers = residents[domain].size();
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

}  // namespace weft::tools
