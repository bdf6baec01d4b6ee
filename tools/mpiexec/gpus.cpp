#include "mpiexec/gpus.hpp"

#include "base/host.hpp"
#include "common/words.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {
namespace {

struct Vendor {
  unsigned pci_id;
  const char* visible_devices;
};

constexpr Vendor nvidia{0x10de, "CUDA_VISIBLE_DEVICES"}, amd{0x1002, "ROCR_VISIBLE_DEVICES"};

struct Gpu {
  std::string name;  // as the vendor's variable has it
  Cpus near;         // empty if unknown
  size_t users = 0;

  bool is_near(const Cpus& cpus) const { return std::ranges::find_first_of(cpus, near) != cpus.end(); }
};

// A batch system that hides GPUs numbers the rest anew, so only a list as long as the host's tells where they are.
std::vector<Gpu> visible_gpus(const Vendor& vendor, const Environment& inherited) {
  const std::vector<Cpus> places = places_of_gpus(vendor.pci_id);
  const std::optional<std::string> listed = inherited.get(vendor.visible_devices);
  Words names = split(listed.value_or(""), ',');
  while (!listed && names.size() < places.size()) names.push_back(std::to_string(names.size()));
  std::vector<Gpu> gpus;
  for (const std::string& name : names) {
    const size_t number = parse_integer(name).value_or(-1);
    gpus.push_back({name, names.size() == places.size() && number < places.size() ? places[number] : Cpus()});
  }
  return gpus;
}

// No GPU gets more than its share of users. Every rank takes near ones before any rank takes a far one.
std::vector<Words> deal(std::vector<Gpu> gpus, size_t each, const std::vector<Cpus>& bindings) {
  const size_t share = (each * bindings.size() + gpus.size() - 1) / gpus.size();
  std::vector<Words> hands(bindings.size());
  for (const bool only_near : {true, false}) {
    for (size_t rank = 0; rank < hands.size(); ++rank) {
      while (hands[rank].size() < each) {
        Gpu* best = nullptr;
        for (Gpu& gpu : gpus)
          if (std::ranges::count(hands[rank], gpu.name) == 0 && (!best || gpu.users < best->users) &&
              (!only_near || (gpu.users < share && gpu.is_near(bindings[rank]))))
            best = &gpu;
        if (!best) break;
        ++best->users;
        hands[rank].push_back(best->name);
      }
    }
  }
  return hands;
}

}  // namespace

std::vector<Environment> assign_gpus(int gpus_per_rank, const std::vector<Cpus>& bindings,
                                     const Environment& inherited) {
  for (const Vendor* vendor : {&nvidia, &amd}) {
    const std::vector<Gpu> gpus = visible_gpus(*vendor, inherited);
    if (gpus.empty()) continue;
    if (std::ssize(gpus) < gpus_per_rank)
      stop(exit_status::usage, "--gpus-per-rank is {}, but {} has only {} for this job", gpus_per_rank, host_name(),
           gpus.size());
    std::vector<Environment> variables;
    for (const Words& hand : deal(gpus, gpus_per_rank, bindings)) {
      variables.emplace_back().set(vendor->visible_devices, join(hand, ","));
      // CUDA would otherwise number the fastest first.
      if (vendor == &nvidia && !inherited.get(nvidia.visible_devices))
        variables.back().set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    }
    return variables;
  }
  stop(exit_status::usage, "--gpus-per-rank was given, but {} has no NVIDIA or AMD GPU for this job", host_name());
}

}  // namespace weft::tools
