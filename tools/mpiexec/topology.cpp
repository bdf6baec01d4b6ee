#include "mpiexec/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <climits>
#include <cstdlib>

#include "base/error.hpp"

namespace weft::tools {
namespace {

// In the order of Level.
constexpr hwloc_obj_type_t object_types[] = {HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE,
                                             HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                                             HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE};

Cpus cpus_of(hwloc_const_cpuset_t set) {
  Cpus cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu)) cpus.push_back(cpu);
  return cpus;
}

}  // namespace

Topology::~Topology() {
  if (topology_) hwloc_topology_destroy(topology_);
}

void Topology::discover() {
  // Plugins load OpenCL, X11 and libxml2, and the x86 backend visits every CPU. Neither adds to what Linux tells.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  if (hwloc_topology_init(&topology_) != 0) fail_with_errno("start hwloc");
  hwloc_topology_set_components(topology_, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#if HWLOC_API_VERSION >= 0x20800
  hwloc_topology_set_flags(
      topology_, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
  if (hwloc_topology_load(topology_) != 0) fail_with_errno("discover this machine's cores");
  if (!hwloc_topology_is_thissystem(topology_)) return;

  hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
  if (hwloc_get_cpubind(topology_, allowed, HWLOC_CPUBIND_THREAD) == 0) hwloc_topology_restrict(topology_, allowed, 0);
  hwloc_bitmap_free(allowed);
}

std::vector<Cpus> Topology::parts(Level level) {
  if (!topology_) discover();
  const hwloc_obj_type_t type = object_types[static_cast<int>(level)];
  std::vector<Cpus> parts;
  for (hwloc_obj_t part = nullptr; (part = hwloc_get_next_obj_by_type(topology_, type, part));) {
    // A NUMA node may have no allowed CPUs, or the same ones as its neighbour with another kind of memory.
    const Cpus cpus = cpus_of(part->cpuset);
    if (!cpus.empty() && (parts.empty() || parts.back() != cpus)) parts.push_back(cpus);
  }
  if (!parts.empty()) return parts;
  return this->parts(level == Level::core ? Level::hwthread : static_cast<Level>(static_cast<int>(level) + 1));
}

int allowed_cpu_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT_MAX;
}

}  // namespace weft::tools
