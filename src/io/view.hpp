// A rank's view of a file: a layout that is repeated without end. A *position* counts the bytes that the view shows,
// and an *offset* those of the file. The layout's program is read in place, and never expanded.
#pragma once

#include <cstdint>
#include <functional>

#include "datatype/layout.hpp"

namespace weft::io {

// No access reaches further, which leaves room to round offsets up.
inline constexpr std::int64_t offset_limit = std::int64_t{1} << 62;

// `count` blocks of the file, `stride` bytes apart.
struct Row {
  std::int64_t offset, length;
  std::int64_t count = 1, stride = 0;
};

// What can be told of a layout's blocks without visiting each.
struct Outline {
  enum class Order {
    ascending,
    overlapping,  // each block starts no earlier than the one before
    unordered,
  };

  static Outline of(const datatype::Layout& layout);

  // The starts of the first and the last block, and the furthest end.
  datatype::Offset first = 0, last = 0, end = 0;
  std::int64_t blocks = 0;
  Order order = Order::ascending;
};

class View {
 public:
  // Copies of `tile` lie `extent` bytes apart from `start` on. No number is negative, and the tile is not unordered.
  View(std::int64_t start, const datatype::Layout& tile, std::int64_t extent);

  std::int64_t start() const { return start_; }
  const Outline& outline() const { return outline_; }
  bool is_empty() const { return tile_.size() == 0; }
  std::int64_t mean_block() const { return tile_.size() / outline_.blocks; }
  // An estimate, for `length` bytes.
  std::int64_t blocks_in(std::int64_t length) const { return is_seamless_ ? 1 : (length - 1) / mean_block() + 1; }

  // The functions below take only positions under this one.
  std::int64_t position_limit() const { return position_limit_; }

  std::int64_t offset_of(std::int64_t position) const;
  // Whether each of these bytes lies after the one before.
  bool ascends(std::int64_t position, std::int64_t length) const;
  // How many of these bytes, which ascend, lie before `offset`.
  std::int64_t length_before(std::int64_t offset, std::int64_t position, std::int64_t length) const;
  // The first multiple of `unit` that lies at `offset` or later, in units.
  std::int64_t units_before(std::int64_t offset, std::int64_t unit) const;

  void for_each_row(std::int64_t position, std::int64_t length, const std::function<void(const Row&)>& visit) const;
  // Picks these bytes out of `image`, a copy of the file from `offset` on.
  void extract(const std::byte* image, std::int64_t offset, std::int64_t position, std::int64_t length,
               std::byte* packed) const;

 private:
  datatype::Step find_leaf(std::int64_t& position, std::int64_t end) const;

  const std::int64_t start_;
  const datatype::Layout tile_;
  const std::int64_t extent_;
  const Outline outline_;
  const bool is_seamless_;
  std::int64_t position_limit_ = 0;
};

}  // namespace weft::io
