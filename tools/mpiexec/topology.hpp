// The part of this machine that the launcher may use, from hwloc.
#pragma once

#include <map>
#include <vector>

#include "mpiexec/binding_policy.hpp"

struct hwloc_topology;

namespace weft::tools {

// Discovers the machine only when first asked about it, since many jobs need not know.
class Topology {
 public:
  Topology() = default;
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  ~Topology();

  // The allowed CPUs of each core, package or other part, neighbours next to each other. Never empty.
  std::vector<Cpus> parts(Level level);
  // By the operating system's number, with the allowed CPUs that are near each.
  std::map<int, Cpus> numa_nodes();

 private:
  void discover();

  hwloc_topology* topology_ = nullptr;
};

// For each of a vendor's GPUs, in the order of their PCI addresses: the CPUs that are near it.
std::vector<Cpus> places_of_gpus(unsigned vendor);

// The number of hardware threads in this process's affinity mask. Costs one system call.
int allowed_cpu_count();

}  // namespace weft::tools
