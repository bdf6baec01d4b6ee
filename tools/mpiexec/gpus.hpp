// Which GPUs each rank of a host gets, for --gpus-per-rank.
#pragma once

#include "common/environment.hpp"
#include "mpiexec/binding_policy.hpp"

namespace weft::tools {

// For each rank, the variables that show it its GPUs and no others. `bindings` are the ranks' CPUs. A list of visible
// GPUs in `inherited`, such as a batch system sets, is kept to.
std::vector<Environment> assign_gpus(int gpus_per_rank, const std::vector<Cpus>& bindings,
                                     const Environment& inherited);

}  // namespace weft::tools
