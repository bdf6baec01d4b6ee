#include "memory/gpu/driver.hpp"

#include "base/error.hpp"

namespace weft::memory::gpu {

void Driver::fail(Status status, const char* action) const {
  fatal_(
      text("cannot {}: {} returned {} ({})", action, vendor == Vendor::cuda ? "CUDA" : "HIP", name_of(status), status));
}

}  // namespace weft::memory::gpu
