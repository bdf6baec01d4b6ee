#include "transport/ofi/gpu_place.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/settings.hpp"
#include "bootstrap/environment.hpp"
#include "memory/gpu/drivers.hpp"
#include "transport/ofi/sysfs.hpp"

namespace weft::transport::ofi {
namespace {

// In the order of their addresses.
std::vector<std::filesystem::path> gpus_of(unsigned vendor) {
  constexpr unsigned display = 0x03, accelerator = 0x12;
  std::vector<std::filesystem::path> gpus;
  std::error_code absent;
  for (const auto& device : std::filesystem::directory_iterator(in_sysfs("bus/pci/devices"), absent)) {
    unsigned maker = 0, kind = 0;
    std::ifstream(device.path() / "vendor") >> std::hex >> maker;
    if (maker == vendor) std::ifstream(device.path() / "class") >> std::hex >> kind;
    if (kind >> 16 == display || kind >> 16 == accelerator) gpus.push_back(device.path());
  }
  std::ranges::sort(gpus);
  return gpus;
}

}  // namespace

// A CUDA program often loads its driver only after MPI_Init.
bool may_move_gpu_memory() {
  using memory::gpu::Vendor;
  return settings::gpu.enabled() && settings::gpu_direct.enabled() &&
         (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0 || is_loaded(Vendor::cuda) ||
          is_loaded(Vendor::hip));
}

std::string own_gpu() {
  constexpr unsigned nvidia = 0x10de, amd = 0x1002;
  for (const auto& [name, vendor] :
       {std::pair{"CUDA_VISIBLE_DEVICES", nvidia}, {"ROCR_VISIBLE_DEVICES", amd}, {"HIP_VISIBLE_DEVICES", amd}}) {
    const std::string number = bootstrap::variable(name);
    if (number.empty() || number.size() > 3 || number.find_first_not_of("0123456789") != std::string::npos) continue;
    std::error_code absent;
    if (const auto gpus = gpus_of(vendor); std::stoul(number) < gpus.size())
      return std::filesystem::canonical(gpus[std::stoul(number)], absent);
  }
  return "";
}

}  // namespace weft::transport::ofi
