// Which CPUs each rank of a host gets.
#pragma once

#include <vector>

#include "mpiexec/binding_policy.hpp"
#include "mpiexec/hosts/host.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

// How many ranks fill the host.
int rank_capacity(const BindingPolicy& policy, Topology& topology);
// Into how many parts the policy cuts the host.
int domain_count(const BindingPolicy& policy, Topology& topology);

// Whether the ranks stay unbound whatever the topology is, so that it need not be discovered.
bool is_plainly_unbound(const BindingPolicy& policy, const Share& share);

// In the order in which the ranks are mapped.
std::vector<Cpus> bind_ranks(const BindingPolicy& policy, int ranks, Topology& topology);
// In the order of the share's ranks.
std::vector<Cpus> bind_share(const BindingPolicy& policy, const Share& share, Topology& topology);

}  // namespace weft::tools
