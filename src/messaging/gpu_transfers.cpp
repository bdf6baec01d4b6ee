#include "messaging/gpu_transfers.hpp"

namespace weft::messaging {

using datatype::Gpu;

bool share_from_gpu(memory::Arena& arena, const datatype::Buffer& data, memory::gpu::Shared& shared,
                    std::unique_ptr<memory::gpu::Lease>& packed) {
  Gpu& gpu = *Gpu::of(data);
  if (!gpu.shares_memory) return false;
  const Gpu::Use use(gpu.context, Gpu::Order::at_once);
  if (gpu.is_adjacent(data) && gpu.sharing.share(arena, data.base, data.size, shared)) return true;
  auto workspace = std::make_unique<Gpu::Lease>(gpu.context, data.size);
  if (!*workspace || !gpu.sharing.share(arena, workspace->bytes(), data.size, shared)) return false;
  gpu.copy(data, gpu.adjacent(workspace->bytes(), data.size));
  packed = std::move(workspace);
  return true;
}

std::shared_ptr<memory::gpu::Milestone> start_copy_between_gpus(memory::Arena& arena, const memory::gpu::Shared& shared,
                                                                std::int64_t length, const datatype::Buffer& space) {
  Gpu& gpu = *Gpu::of(space);
  if (!gpu.shares_memory) return nullptr;
  const Gpu::Use use(gpu.context, Gpu::Order::as_posted);
  const std::byte* const first = gpu.sharing.open(arena, shared);
  if (!first) return nullptr;
  gpu.start_transfer(datatype::Direction::unpack, space, 0, length, first);
  return std::make_shared<memory::gpu::Milestone>(gpu.context);
}

std::optional<transport::Region> region_on_gpu(const datatype::Buffer& buffer, Range range) {
  Gpu& gpu = *Gpu::of(buffer);
  if (!gpu.is_adjacent(buffer)) return std::nullopt;
  memory::gpu::Driver& driver = gpu.context.driver;
  std::byte* const first = buffer.base + range.begin;
  const auto allocation = driver.find(first);
  if (!allocation || allocation->is_managed || !gpu.context.tells_apart(*allocation)) return std::nullopt;
  const Gpu::Use use(gpu.context);
  std::byte* base = nullptr;
  std::size_t size = 0;
  if (!driver.succeeds(driver.common.find_range(&base, &size, first)) || first + range.length() > base + size ||
      !driver.open_to_cards(base))
    return std::nullopt;
  return transport::Region{first,
                           range.length(),
                           {&gpu.context, allocation->id, base, static_cast<std::int64_t>(size), allocation->ordinal}};
}

transport::Region region_of(const Gpu& gpu, const memory::gpu::Chunk& chunk, std::int64_t length) {
  return {chunk.bytes(), length, {&gpu.context, gpu.context.id_of_chunks(), chunk.bytes(), memory::gpu::Chunk::size}};
}

}  // namespace weft::messaging
