#include "datatype/gpu/gpus.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/gpu/gpu.hpp"

namespace weft::datatype {

Gpus::Gpus(memory::gpu::Fatal fatal) : drivers(std::move(fatal)) {}
Gpus::~Gpus() = default;

Buffer Gpus::locate(const Buffer& described, std::int64_t low, std::int64_t high) {
  if (described.size == 0 || drivers.are_absent()) return described;
  const void *const first = displace(described.base, low), *const last = displace(described.base, high - 1);
  Gpu* const gpu = owner_of(first);
  if (last != first && owner_of(last) != gpu)
    fail(ErrorClass::buffer, "the buffer has bytes at {} and {}, but must be all in host memory or all on one GPU",
         first, last);
  return gpu ? gpu->place(described) : described;
}

Gpu* Gpus::owner_of(const void* address) {
  const auto found = drivers.find(address);
  if (!found) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find_if(in_use_, [&](const auto& gpu) {
    return &gpu->context.driver == &found->driver && gpu->context.site == found->allocation.site;
  });
  if (known != in_use_.end()) {
    if ((*known)->context.is_alive()) return known->get();
    (*known)->sharing.withdraw();
    lost_.push_back(std::move(*known));
    in_use_.erase(known);
  }
  return in_use_.emplace_back(std::make_unique<Gpu>(found->driver, found->allocation.site)).get();
}

void Gpus::stop_sharing(bool is_exiting) {
  const std::lock_guard lock(mutex_);
  for (const auto& gpu : in_use_) {
    gpu->sharing.withdraw();
    if (is_exiting || !gpu->context.is_alive()) continue;
    const Gpu::Use use(gpu->context);
    gpu->sharing.close();
  }
}

}  // namespace weft::datatype
