#include "messaging/gpu_transfers.hpp"

namespace weft::messaging {

using datatype::Gpu;

bool share_from_gpu(memory::Arena& arena, const datatype::Buffer& data, memory::gpu::Shared& shared,
                    std::unique_ptr<memory::gpu::Lease>& packed) {
  Gpu& gpu = *Gpu::of(data);
  if (!gpu.shares_memory) return false;
  const Gpu::Use use(gpu.context);
  if (gpu.is_adjacent(data) && gpu.sharing.share(arena, data.base, data.size, shared)) {
    gpu.context.wait_for_default_stream();
    return true;
  }
  auto workspace = std::make_unique<Gpu::Lease>(gpu.context, data.size);
  if (!*workspace || !gpu.sharing.share(arena, workspace->bytes(), data.size, shared)) return false;
  gpu.copy(data, gpu.adjacent(workspace->bytes(), data.size));
  packed = std::move(workspace);
  return true;
}

bool copy_between_gpus(memory::Arena& arena, const memory::gpu::Shared& shared, std::int64_t length,
                       const datatype::Buffer& space) {
  Gpu& gpu = *Gpu::of(space);
  if (!gpu.shares_memory) return false;
  const Gpu::Use use(gpu.context);
  const std::byte* const first = gpu.sharing.open(arena, shared);
  return first && gpu.copy(gpu.adjacent(first, length), space);
}

}  // namespace weft::messaging
