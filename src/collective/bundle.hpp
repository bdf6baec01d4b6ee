// Several blocks as the bytes of one message.
#pragma once

#include <span>

#include "collective/blocks.hpp"
#include "collective/node_map.hpp"
#include "collective/scratch.hpp"

namespace weft::collective {

// The blocks `order[first]` to `order[end - 1]`. It copies them only if they do not follow each other in memory.
class Bundle {
 public:
  // One that is larger than `piece_size` is contiguous, so that it can be cut anywhere.
  Bundle(const Blocks& blocks, const PeerList& order, int first, int end, std::int64_t piece_size = INT64_MAX);

  // To be sent.
  const datatype::Buffer& packed() const;
  // To be received, and then unpacked.
  const datatype::Buffer& space() const { return bytes_; }
  void unpack() const;

 private:
  template <class Copy>
  void copy_each(Copy copy) const;

  const Blocks& blocks_;
  const PeerList& order_;
  const int first_, end_;
  datatype::Buffer bytes_;
  Scratch copy_{0};
};

// The blocks of an allgather, of which each member of a team brings one part: a node's, or else its own.
struct Parts {
  Bundle bundle(int first, int end, std::int64_t piece_size = INT64_MAX) const {
    return {blocks, map.ranks_by_node, map.start_of(first), map.start_of(end), piece_size};
  }
  struct Sizes {
    std::int64_t total, largest;
  };
  Sizes sizes() const;

  const Blocks& blocks;
  const NodeMap& map;
};

// A run of `count` of `size` numbers may wrap round their end. Calls `visit(first, end)` for each of its parts.
void for_each_part_of_run(int first, int count, int size, auto visit) {
  if (count > 0) visit(first, std::min(size, first + count));
  if (first + count > size) visit(0, first + count - size);
}

// The pieces of contiguous memory between the bounds.
Blocks pieces_of(std::byte* base, std::span<const std::int64_t> bounds);
// Bounds that cut `size` bytes into even pieces of whole elements.
std::vector<std::int64_t> even_bounds(std::int64_t size, int count, std::int64_t element_size = 1);

}  // namespace weft::collective
