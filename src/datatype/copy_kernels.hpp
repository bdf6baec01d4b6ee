// The inner loops of packing and unpacking. Every load and store lies wholly inside a block: the gaps may belong to
// another thread, or not be mapped.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "datatype/transfer.hpp"

namespace weft::datatype {

template <Direction direction>
[[gnu::always_inline]] inline void copy_bytes(Address spread, Address packed, std::size_t length) {
  constexpr bool packing = direction == Direction::pack;
  std::memcpy(reinterpret_cast<void*>(packing ? packed : spread),
              reinterpret_cast<const void*>(packing ? spread : packed), length);
}

// Three ways to copy one block. The first two have no call and no branch.
template <Direction direction, std::size_t width>
struct OneMove {
  static constexpr std::size_t length = width;
  void operator()(Address spread, Address packed) const { copy_bytes<direction>(spread, packed, width); }
};

// For a length between `width` and twice that: one move from each end.
template <Direction direction, std::size_t width>
struct TwoMoves {
  std::size_t length;
  void operator()(Address spread, Address packed) const {
    copy_bytes<direction>(spread, packed, width);
    copy_bytes<direction>(spread + length - width, packed + length - width, width);
  }
};

template <Direction direction>
struct LibraryCopy {
  std::size_t length;
  void operator()(Address spread, Address packed) const { copy_bytes<direction>(spread, packed, length); }
};

// Calls `loop` with the best way to copy blocks of this length, so that the choice is made outside it.
template <Direction direction, std::size_t width = 1, class Loop>
[[gnu::always_inline]] inline void with_copier(std::size_t length, Loop loop) {
  constexpr std::size_t widest_move = 64;
  if constexpr (width > widest_move) {
    loop(LibraryCopy<direction>{length});
  } else if (length >= 2 * width) {
    with_copier<direction, 2 * width>(length, loop);
  } else if (width == 1 || length == width) {
    loop(OneMove<direction, width>{});
  } else {
    loop(TwoMoves<direction, width>{length});
  }
}

// For a length that changes from block to block, where fewer cases mean fewer mispredicted branches.
template <Direction direction>
[[gnu::always_inline]] inline void copy_block(Address spread, Address packed, std::size_t length) {
  if (length > 32) return LibraryCopy<direction>{length}(spread, packed);
  if (length > 16) return TwoMoves<direction, 16>{length}(spread, packed);
  if (length >= 8) return TwoMoves<direction, 8>{length}(spread, packed);
  if (length >= 4) return TwoMoves<direction, 4>{length}(spread, packed);
  if (length >= 2) return TwoMoves<direction, 2>{length}(spread, packed);
  OneMove<direction, 1>{}(spread, packed);
}

// `count` blocks of one length, evenly spaced on both sides.
template <class Copier>
[[gnu::always_inline]] inline void copy_row(Copier copy, Address spread, Offset stride, Address packed,
                                            Offset packed_stride, std::int64_t count) {
  for (; count >= 4; count -= 4, spread += 4 * stride, packed += 4 * packed_stride) {
    copy(spread, packed);
    copy(spread + stride, packed + packed_stride);
    copy(spread + 2 * stride, packed + 2 * packed_stride);
    copy(spread + 3 * stride, packed + 3 * packed_stride);
  }
  for (; count > 0; --count, spread += stride, packed += packed_stride) copy(spread, packed);
}

// The same, where the packed blocks are side by side.
template <class Copier>
[[gnu::always_inline]] inline void copy_dense_row(Copier copy, Address spread, Offset stride, Address packed,
                                                  std::int64_t count) {
  copy_row(copy, spread, stride, packed, copy.length, count);
}

// Packing words is limited by the stores, so four words are gathered in registers and stored together.
template <std::size_t width>
requires(width == 4 || width == 8)
    [[gnu::always_inline]] inline void copy_dense_row(OneMove<Direction::pack, width> copy, Address spread,
                                                      Offset stride, Address packed, std::int64_t count) {
  using Word = std::conditional_t<width == 4, std::uint32_t, std::uint64_t>;
  using Vector [[gnu::vector_size(16)]] = Word;
  const auto word = [&](Offset index) {
    Word value;
    std::memcpy(&value, reinterpret_cast<const void*>(spread + index * stride), width);
    return value;
  };
  const auto store = [&](Offset index, Vector words) {
    std::memcpy(reinterpret_cast<void*>(packed + index * width), &words, sizeof words);
  };
  for (; count >= 4; count -= 4, spread += 4 * stride, packed += 4 * width) {
    if constexpr (width == 4) {
      store(0, Vector{word(0), word(1), word(2), word(3)});
    } else {
      store(0, Vector{word(0), word(1)});
      store(2, Vector{word(2), word(3)});
    }
  }
  copy_row(copy, spread, stride, packed, width, count);
}

// Processors fetch ahead only within a page, so each of these short, far-apart blocks would wait for memory by itself.
template <Direction direction, class Copier>
[[gnu::always_inline]] inline void copy_sparse_row(Copier copy, Address spread, Offset stride, Address packed,
                                                   std::int64_t count) {
  constexpr int blocks_ahead = 16;
  for (; count > 0; --count, spread += stride, packed += copy.length) {
    __builtin_prefetch(reinterpret_cast<const void*>(spread + blocks_ahead * stride), direction == Direction::unpack,
                       2);
    copy(spread, packed);
  }
}

template <Direction direction>
[[gnu::flatten]] void copy_strided(Address spread, Offset stride, Address packed, std::int64_t length,
                                   std::int64_t count) {
  const bool is_sparse = std::min(stride, -stride) >= 256 && length <= 128;
  with_copier<direction>(length, [=](auto copy) {
    is_sparse ? copy_sparse_row<direction>(copy, spread, stride, packed, count)
              : copy_dense_row(copy, spread, stride, packed, count);
  });
}

// `count` whole repetitions of a strided row of blocks, as in a subarray.
template <Direction direction>
[[gnu::flatten]] void copy_grid(const Step row, Address origin, Offset stride, Address packed, std::int64_t count) {
  with_copier<direction>(row.size, [&](auto copy) {
    for (; count > 0; --count, origin += stride, packed += row.total_size()) {
      copy_dense_row(copy, origin + row.offset, row.stride, packed, row.count);
    }
  });
}

// The whole blocks [first, last) of a list.
template <Direction direction>
[[gnu::flatten]] void copy_listed(const Body& list, const Block* first, const Block* last, Address origin,
                                  Address packed) {
  if (list.common_length() != 0) {
    with_copier<direction>(list.common_length(), [=](auto copy) mutable {
#pragma GCC unroll 4
      for (; first != last; ++first, packed += copy.length) copy(origin + first->offset, packed);
    });
    return;
  }
  for (; first != last; ++first) {
    const std::int64_t length = first->length;
    copy_block<direction>(origin + first->offset, packed, length);
    packed += length;
  }
}

// `count` whole repetitions of a list. Small ones are copied a field at a time, so that each inner loop has one block
// length, in tiles that stay in the first-level cache until the last field is done.
template <Direction direction>
[[gnu::flatten]] void copy_records(const Body& list, Address origin, Offset stride, Address packed,
                                   std::int64_t count) {
  constexpr std::int64_t tile_bytes = 8192;
  constexpr std::int64_t smallest_tile = 8;
  const std::vector<Block>& blocks = list.blocks();
  const std::int64_t size = list.size();
  if (count < smallest_tile || size > tile_bytes / smallest_tile) {
    for (; count > 0; --count, origin += stride, packed += size) {
      copy_listed<direction>(list, blocks.data(), blocks.data() + blocks.size(), origin, packed);
    }
    return;
  }
  const Offset footprint = std::max<Offset>(std::min(stride, -stride), size);
  const std::int64_t tile = std::max<std::int64_t>(tile_bytes / footprint, smallest_tile);
  for (; count > 0; count -= tile, origin += stride * tile, packed += size * tile) {
    for (const Block& block : blocks) {
      with_copier<direction>(block.length, [&](auto copy) {
        copy_row(copy, origin + block.offset, stride, packed + block.position, size, std::min(tile, count));
      });
    }
  }
}

}  // namespace weft::datatype
