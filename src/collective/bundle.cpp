#include "collective/bundle.hpp"

namespace weft::collective {

using datatype::Buffer;

Bundle::Bundle(const Blocks& blocks, const PeerList& order, int first, int end, std::int64_t piece_size)
    : blocks_(blocks), order_(order), first_(first), end_(end) {
  if (blocks.are_one_run() && order.is_consecutive()) {
    bytes_ = Buffer::contiguous(blocks[order[first]].base, blocks[0].size * (end - first));
    return;
  }
  bool is_one_run = true;
  for (int position = first; position < end; ++position) {
    const Buffer block = blocks[order[position]];
    if (block.size == 0) continue;
    if (bytes_.size == 0) {
      bytes_ = block;
      continue;
    }
    is_one_run &= bytes_.is_contiguous() && block.is_contiguous() && block.base == bytes_.base + bytes_.size;
    bytes_.size += block.size;
  }
  if (is_one_run && (bytes_.is_contiguous() || bytes_.size <= piece_size)) return;
  copy_ = Scratch(bytes_.size);
  bytes_ = copy_.all();
}

template <class Copy>
void Bundle::copy_each(Copy copy) const {
  std::byte* next = copy_.data();
  for (int position = first_; next && position < end_; ++position) {
    const Buffer block = blocks_[order_[position]];
    copy(block, std::exchange(next, next + block.size));
  }
}

const Buffer& Bundle::packed() const {
  copy_each([](const Buffer& block, std::byte* bytes) { block.pack(0, block.size, bytes); });
  return bytes_;
}

void Bundle::unpack() const {
  copy_each([](const Buffer& block, const std::byte* bytes) { block.unpack(0, block.size, bytes); });
}

Parts::Sizes Parts::sizes() const {
  if (blocks.are_equal()) return {blocks[0].size * map.members.size(), blocks[0].size * map.largest_node};
  Sizes sizes{};
  for (int node = 0; node < map.node_count(); ++node) {
    std::int64_t size = 0;
    for (int index = 0; index < map.size_of(node); ++index) size += blocks[map.rank_at(node, index)].size;
    sizes = {sizes.total + size, std::max(sizes.largest, size)};
  }
  return sizes;
}

Blocks pieces_of(std::byte* base, std::span<const std::int64_t> bounds) {
  std::vector<Buffer> pieces(bounds.size() - 1);
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = Buffer::contiguous(base + bounds[i], bounds[i + 1] - bounds[i]);
  return Blocks(std::move(pieces));
}

std::vector<std::int64_t> even_bounds(std::int64_t size, int count, std::int64_t element_size) {
  const std::int64_t elements = size / element_size;
  std::vector<std::int64_t> bounds(count + 1);
  for (int i = 0; i <= count; ++i) bounds[i] = (elements / count * i + elements % count * i / count) * element_size;
  return bounds;
}

}  // namespace weft::collective
