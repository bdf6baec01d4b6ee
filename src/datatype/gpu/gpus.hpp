// Finds out where a program's buffers lie. Nothing is remembered of an address, which may be freed and used again.
#pragma once

#include "datatype/buffer.hpp"
#include "memory/gpu/drivers.hpp"

namespace weft::datatype {

class Gpu;

class Gpus {
 public:
  explicit Gpus(memory::gpu::Fatal fatal);
  ~Gpus();

  // `described` itself if it is host memory, and else the same bytes on their GPU.
  // The data of its first element lies at [low, high) from its base.
  Buffer locate(const Buffer& described, std::int64_t low, std::int64_t high);
  Buffer locate(const void* first, std::int64_t size) { return locate(Buffer::contiguous(first, size), 0, 1); }

  // Lets go of the peers' memory and of the arena. At exit the driver may have shut down, and is not called.
  void stop_sharing(bool is_exiting);

  memory::gpu::Drivers drivers;

 private:
  Gpu* owner_of(const void* address);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Gpu>> in_use_;
  std::vector<std::unique_ptr<Gpu>> lost_;  // to a reset. Layouts still know them by their addresses
};

}  // namespace weft::datatype
