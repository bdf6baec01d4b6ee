#include "messaging/gpu_transfers.hpp"

namespace weft::messaging {

using datatype::Gpu;

bool GpuTransfers::share(const Send& send, memory::gpu::Shared& shared) {
  const Buffer& data = send.data;
  Gpu& gpu = *Gpu::of(data);
  if (!gpu.shares_memory) return false;
  const Gpu::Use use(gpu.context);
  if (gpu.is_adjacent(data) && gpu.sharing.share(arena_, data.base, data.size, shared)) {
    gpu.context.wait_for_default_stream();
    return true;
  }
  Gpu::Lease packed(gpu.context, data.size);
  if (!packed || !gpu.sharing.share(arena_, packed.bytes(), data.size, shared)) return false;
  gpu.copy(data, gpu.adjacent(packed.bytes(), data.size));
  packed_.emplace(&send, std::move(packed));
  return true;
}

bool GpuTransfers::pull(const Receive& receive, const memory::gpu::Shared& shared, std::int64_t length) {
  Gpu& gpu = *Gpu::of(receive.space);
  if (!gpu.shares_memory) return false;
  const Gpu::Use use(gpu.context);
  const std::byte* const first = gpu.sharing.open(arena_, shared);
  return first && gpu.copy(gpu.adjacent(first, length), receive.space);
}

void GpuTransfers::write(const Receive& receive, const std::byte* bytes, std::int64_t length) {
  const auto upload =
      uploads_.try_emplace(&receive, receive.space, 0, std::min(receive.size, receive.space.size)).first;
  upload->second.write(bytes, length);
  if (upload->second.is_done()) uploads_.erase(upload);
}

}  // namespace weft::messaging
