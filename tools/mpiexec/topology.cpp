#include "mpiexec/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <map>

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

void load(hwloc_topology_t& topology, hwloc_type_filter_e pci_devices) {
  // Plugins load OpenCL, X11 and libxml2, and the x86 backend visits every CPU. Neither adds to what Linux tells.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  if (hwloc_topology_init(&topology) != 0) fail_with_errno("start hwloc");
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#if HWLOC_API_VERSION >= 0x20800
  hwloc_topology_set_flags(
      topology, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, pci_devices);
  if (hwloc_topology_load(topology) != 0) fail_with_errno("discover this machine's cores");
}

}  // namespace

Topology::~Topology() {
  if (topology_) hwloc_topology_destroy(topology_);
}

void Topology::discover() {
  load(topology_, HWLOC_TYPE_FILTER_KEEP_NONE);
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

std::map<int, Cpus> Topology::numa_nodes() {
  if (!topology_) discover();
  std::map<int, Cpus> nodes;
  for (hwloc_obj_t node = nullptr; (node = hwloc_get_next_obj_by_type(topology_, HWLOC_OBJ_NUMANODE, node));)
    nodes[static_cast<int>(node->os_index)] = cpus_of(node->cpuset);
  return nodes;
}

std::vector<Cpus> places_of_gpus(unsigned vendor) {
  constexpr unsigned display_class = 0x03, accelerator_class = 0x12;
  hwloc_topology_t topology = nullptr;
  load(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  std::map<std::array<unsigned, 4>, Cpus> by_address;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(topology, device));) {
    const auto& pci = device->attr->pcidev;
    if (pci.vendor_id == vendor && (pci.class_id >> 8 == display_class || pci.class_id >> 8 == accelerator_class))
      by_address[{pci.domain, pci.bus, pci.dev, pci.func}] =
          cpus_of(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
  }
  hwloc_topology_destroy(topology);
  std::vector<Cpus> places;
  places.reserve(by_address.size());
  for (const auto& [address, cpus] : by_address) places.push_back(cpus);
  return places;
}

int allowed_cpu_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT_MAX;
}

}  // namespace weft::tools
