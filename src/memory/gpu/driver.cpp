#include "memory/gpu/driver.hpp"

#include "base/error.hpp"

namespace weft::memory::gpu {

Uuid Driver::identify_device(int ordinal) const {
  int device = 0;
  Uuid uuid{};
  require(common.get_device(&device, ordinal), "find a GPU");
  require(common.identify_device(&uuid, device), "identify a GPU");
  return uuid;
}

std::string Driver::describe(Status status) const {
  return text("{} returned {} ({})", vendor == Vendor::cuda ? "CUDA" : "HIP", name_of(status), status);
}

void Driver::fail(Status status, const char* action) const { fatal_(text("cannot {}: {}", action, describe(status))); }

}  // namespace weft::memory::gpu
