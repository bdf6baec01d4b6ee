// Which NUMA nodes a rank takes its memory from.
#pragma once

#include <string>

#include "mpiexec/topology.hpp"

namespace weft::tools {

class MemoryBinding {
 public:
  // For the rank that has these CPUs.
  MemoryBinding(const BindingPolicy& policy, int local_rank, const Cpus& cpus, Topology& topology);

  // To the calling process. Returns false, with errno set, if it failed. Safe after vfork.
  bool apply() const;
  // Empty, or a clause to follow the rank's CPUs.
  std::string describe() const;

 private:
  MemoryMode mode_;
  std::vector<int> nodes_;
  std::vector<unsigned long> mask_;
};

}  // namespace weft::tools
