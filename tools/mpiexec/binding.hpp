// Which CPUs each rank of a host gets.
#pragma once

#include <vector>

#include "mpiexec/binding_policy.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

// How many ranks fill the host.
int rank_capacity(const BindingPolicy& policy, Topology& topology);

// Whether the ranks stay unbound whatever the topology is, so that it need not be discovered.
bool is_plainly_unbound(const BindingPolicy& policy, int ranks);

std::vector<Cpus> bind_ranks(const BindingPolicy& policy, int ranks, Topology& topology);

}  // namespace weft::tools
