#include "memory/gpu/driver.hpp"

#include <vector>

#include "base/error.hpp"

namespace weft::memory::gpu {

Uuid Driver::identify_device(int ordinal) const {
  int device = 0;
  Uuid uuid{};
  require(common.get_device(&device, ordinal), "find a GPU");
  require(common.identify_device(&uuid, device), "identify a GPU");
  return uuid;
}

int Driver::set_capture_mode(int mode) const {
  if (common.exchange_capture_mode) common.exchange_capture_mode(&mode);
  return mode;
}

bool Driver::has_passed(Event event) {
  const int mode = set_capture_mode(relaxed_capture);
  const Status status = common.query_event(event);
  if (status != not_ready) require(status, "finish work on a GPU buffer");
  const bool is_ready = succeeds(status);
  set_capture_mode(mode);
  return is_ready;
}

Kernel Driver::find_kernel(Module module, const char* name) {
  Kernel kernel = nullptr;
  return module && succeeds(common.find_kernel(&kernel, module, name)) ? kernel : nullptr;
}

void Driver::launch(Kernel kernel, std::int64_t threads, std::span<const std::uint64_t> arguments,
                    Stream stream) const {
  std::vector<const void*> places;
  places.reserve(arguments.size());
  for (const std::uint64_t& argument : arguments) places.push_back(&argument);
  const auto blocks = static_cast<unsigned>((threads + threads_per_block - 1) / threads_per_block);
  require(common.launch(kernel, blocks, 1, 1, threads_per_block, 1, 1, 0, stream, places.data(), nullptr),
          "start a kernel");
}

std::string Driver::describe(Status status) const {
  return text("{} returned {} ({})", vendor == Vendor::cuda ? "CUDA" : "HIP", name_of(status), status);
}

void Driver::fail(Status status, const char* action) const { fatal_(text("cannot {}: {}", action, describe(status))); }

}  // namespace weft::memory::gpu
