// Random nested layouts against a model that lists every byte's offset.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "datatype/layout.hpp"

namespace weft::datatype {
namespace {

using Offsets = std::vector<std::int64_t>;
using Bytes = std::vector<std::byte>;

struct Modelled {
  LayoutPtr layout;
  Offsets offsets;
};

void append_copies(Offsets& to, const Offsets& element, std::int64_t offset, std::int64_t count, std::int64_t stride) {
  for (std::int64_t index = 0; index < count; ++index) {
    for (const std::int64_t byte : element) to.push_back(offset + index * stride + byte);
  }
}

std::int64_t span_of(const Offsets& offsets) {
  if (offsets.empty()) return 0;
  const auto [lowest, highest] = std::minmax_element(offsets.begin(), offsets.end());
  return *highest - *lowest + 1;
}

class RandomLayouts {
 public:
  explicit RandomLayouts(unsigned seed) : engine_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % (high - low + 1));
  }
  bool one_in(int chances) { return between(1, chances) == 1; }

  Bytes noise(std::size_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(engine_() >> 8);
    return bytes;
  }

  // Favours the strides that let loops and blocks merge, and near misses.
  std::int64_t stride_for(const Offsets& element) {
    const std::int64_t span = span_of(element);
    switch (between(0, 5)) {
      case 0: return between(-2, 2);
      case 1: return -span - between(0, 3);
      case 2: return span;
      case 3: return static_cast<std::int64_t>(element.size());
      default: return span + between(0, 4);
    }
  }

  Modelled layout(int depth) {
    if (depth == 0) return block();
    std::vector<Part> parts;
    Offsets offsets;
    Modelled child = layout(depth - 1);
    Part part{between(-20, 20), count(), stride_for(child.offsets), child.layout};
    const std::int64_t spacing = part.count * part.stride + between(0, 2);
    const bool regular = one_in(3);
    for (std::int64_t left = one_in(5) ? between(0, 24) : between(1, 4); left > 0; --left) {
      if (offsets.size() + part.count * child.offsets.size() > largest_size) part.count = offsets.empty() ? 1 : 0;
      parts.push_back(part);
      append_copies(offsets, child.offsets, part.offset, part.count, part.stride);
      if (regular && !one_in(10)) {
        part.offset += spacing;
        continue;
      }
      const std::int64_t after_last = offsets.empty() ? 0 : offsets.back() + 1;
      if (one_in(2)) child = layout(static_cast<int>(between(0, depth - 1)));
      part = {after_last + (one_in(3) ? 0 : between(-8, 12)), count(), stride_for(child.offsets), child.layout};
    }
    return {Layout::sequence(parts), offsets};
  }

 private:
  static constexpr std::size_t largest_size = 2000;

  std::int64_t count() { return one_in(2) ? 1 : between(0, one_in(3) ? 24 : 4); }

  Modelled block() {
    const std::int64_t length = one_in(6) ? between(0, 140) : between(1, 8);
    Offsets offsets;
    append_copies(offsets, {0}, 0, length, 1);
    return {Layout::bytes(length), offsets};
  }

  std::minstd_rand engine_;
};

constexpr std::int64_t guard = 64;

void check_range(RandomLayouts& random, const Layout& layout, std::int64_t extent, const Offsets& array) {
  const auto total = static_cast<std::int64_t>(array.size());
  const std::int64_t position = random.one_in(3) ? 0 : random.between(0, total);
  const std::int64_t length = random.one_in(3) ? total - position : random.between(0, total - position);
  const std::int64_t origin = guard - *std::min_element(array.begin(), array.end());
  Bytes memory = random.noise(span_of(array) + 2 * guard);
  Bytes packed = random.noise(length + 2 * guard);
  auto* base = reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(memory.data()) + origin);

  Bytes expected = packed;
  for (std::int64_t byte = 0; byte < length; ++byte) expected[guard + byte] = memory[origin + array[position + byte]];
  layout.pack(base, extent, position, length, &packed[guard]);
  ASSERT_TRUE(packed == expected) << "packing " << length << " bytes at " << position;

  // Every byte changes, and a byte that is named twice gets the same value from both places.
  expected = memory;
  for (std::int64_t byte = 0; byte < length; ++byte) {
    expected[origin + array[position + byte]] = packed[guard + byte] = ~packed[guard + byte];
  }
  layout.unpack(base, extent, position, length, &packed[guard]);
  ASSERT_TRUE(memory == expected) << "unpacking " << length << " bytes at " << position;
}

TEST(LayoutProperty, AnyRangeOfAnyLayoutMatchesTheModel) {
  for (unsigned seed = 1; seed <= 2000; ++seed) {
    SCOPED_TRACE(seed);
    RandomLayouts random(seed * 2654435761U);
    const Modelled element = random.layout(static_cast<int>(random.between(0, 4)));
    const std::int64_t size = element.layout->size();
    ASSERT_EQ(size, element.offsets.size());
    if (size == 0) continue;
    if (element.layout->is_contiguous()) {
      Offsets adjacent;
      append_copies(adjacent, {0}, element.layout->first_offset(), size, 1);
      ASSERT_EQ(element.offsets, adjacent);
    }
    const std::int64_t extent = random.stride_for(element.offsets);
    Offsets array;
    append_copies(array, element.offsets, 0, random.between(1, 2 + 4000 / size), extent);
    for (int range = 0; range < 3; ++range) {
      ASSERT_NO_FATAL_FAILURE(check_range(random, *element.layout, extent, array));
    }
  }
}

}  // namespace
}  // namespace weft::datatype
