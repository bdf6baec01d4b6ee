#include "datatype/layout.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weft::datatype {
namespace {

constexpr std::int64_t two_to_the(int power) { return std::int64_t{1} << power; }

LayoutPtr sequence(const std::vector<Part>& parts) { return Layout::sequence(parts); }

LayoutPtr strided(std::int64_t count, std::int64_t stride, const LayoutPtr& element) {
  return sequence({{0, count, stride, element}});
}

Part block(std::int64_t offset, std::int64_t length) { return {offset, length, 1, Layout::bytes(1)}; }

std::string pack(const LayoutPtr& layout, const char* base, std::int64_t position, std::int64_t length,
                 std::int64_t extent = 0) {
  std::string packed(length, '?');
  layout->pack(reinterpret_cast<const std::byte*>(base), extent, position, length,
               reinterpret_cast<std::byte*>(packed.data()));
  return packed;
}

ErrorClass error_from(const std::vector<Part>& parts) {
  try {
    sequence(parts);
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

constexpr const char* letters = "abcdefghijklmnopqrstuvwxyz";

TEST(Layout, AdjacentPartsAreContiguous) {
  const LayoutPtr layout = sequence({block(8, 4), block(100, 0), {12, 1000, 8, Layout::bytes(8)}, block(8012, 1)});
  EXPECT_TRUE(layout->is_contiguous());
  EXPECT_EQ(layout->first_offset(), 8);
  EXPECT_EQ(layout->size(), 8005);
}

TEST(Layout, AdjacentPartsOutOfOrderAreNotContiguous) {
  const LayoutPtr layout = sequence({block(2, 2), block(0, 2)});
  EXPECT_FALSE(layout->is_contiguous());
  EXPECT_EQ(pack(layout, letters, 1, 6, 4), "dabghe");
}

TEST(Layout, AnEmptyLayoutIsContiguousAndCopiesNothing) {
  for (const LayoutPtr& layout : {sequence({}), Layout::bytes(0), strided(two_to_the(62), 8, sequence({}))}) {
    EXPECT_EQ(layout->size(), 0);
    EXPECT_TRUE(layout->is_contiguous());
    layout->pack(nullptr, 0, 0, 0, nullptr);
    layout->unpack(nullptr, 0, 0, 0, nullptr);
  }
}

TEST(Layout, OffsetsMayBeAddresses) {
  const std::string other = "XYZ";
  const auto address = [](const char* text) { return reinterpret_cast<std::int64_t>(text); };
  EXPECT_EQ(pack(sequence({block(address(letters), 2), block(address(other.data()), 3)}), nullptr, 0, 5), "abXYZ");
}

TEST(Layout, ASizePast64BitsIsACountError) {
  const LayoutPtr huge = Layout::bytes(two_to_the(62));
  EXPECT_EQ(error_from({{0, 2, 0, huge}}), ErrorClass::count);
  EXPECT_EQ(error_from({{0, 1, 0, huge}, {0, 1, 0, huge}}), ErrorClass::count);
  EXPECT_EQ(error_from({{0, -1, 0, huge}}), ErrorClass::count);
  EXPECT_EQ(error_from({{0, 1, 0, huge}, block(0, two_to_the(62) - 1)}), ErrorClass::success);
}

TEST(Layout, HugeCountsCostNothing) {
  const std::int64_t count = two_to_the(31);
  const LayoutPtr layout = strided(count, -2, strided(count, 2, Layout::bytes(1)));
  EXPECT_EQ(layout->size(), two_to_the(62));
  // The last row ends where the first begins.
  EXPECT_EQ(pack(layout, letters + 10, layout->size() - 4, 4), "egik");
}

TEST(Layout, AnArrayMayPass32Bits) {
  EXPECT_EQ(pack(sequence({block(0, 1), block(4, 2)}), letters, 3 * two_to_the(40) + 1, 7), "efaefae");
}

TEST(Layout, NamingAChildTwiceDoesNotDoubleTheProgram) {
  LayoutPtr layout = sequence({block(0, 1), block(2, 1)});
  for (int level = 0; level < 58; ++level) layout = sequence({{0, 1, 0, layout}, block(25, 1), {0, 1, 0, layout}});
  EXPECT_EQ(layout->size(), 3 * two_to_the(58) - 1);
  EXPECT_EQ(pack(layout, letters, layout->size() / 2 - 5, 11), "aczaczaczac");
}

TEST(Layout, DeepNestingNeedsNoDeepStack) {
  constexpr int levels = 100'000;
  LayoutPtr layout = Layout::bytes(1);
  std::string expected = "a";
  for (int level = 0; level < levels; ++level) {
    layout = sequence({{0, 1, 0, layout}, block(level * 7 % 26, 1)});
    expected += letters[level * 7 % 26];
  }
  EXPECT_TRUE(pack(layout, letters, 0, levels + 1) == expected);
  EXPECT_EQ(pack(layout, letters, 777, 30), expected.substr(777, 30));
}

TEST(Layout, ALongListIsSearchedAndNotScanned) {
  constexpr std::int64_t blocks = 200'000;
  const LayoutPtr byte = Layout::bytes(1);
  std::vector<Part> parts(blocks);
  for (std::int64_t index = 0; index < blocks; ++index) parts[index] = {index * index % 23, 1, 0, byte};
  const LayoutPtr layout = sequence(parts);
  for (std::int64_t index = 0; index < blocks; ++index) {
    ASSERT_EQ(pack(layout, letters, index, 1)[0], letters[parts[index].offset]);
  }
}

// Every second page is inaccessible, and the blocks lie against one or the other end of the rest.
TEST(Layout, TouchesNothingBesideABlock) {
  constexpr std::int64_t rows = 21;
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t mapped = (2 * rows + 3) * page;
  void* mapping = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  std::byte* base = static_cast<std::byte*>(mapping) + page;
  for (std::int64_t row = 0; row <= rows; ++row) {
    ASSERT_EQ(mprotect(base + 2 * row * page, page, PROT_READ | PROT_WRITE), 0);
  }
  std::byte* packed_page = base + 2 * rows * page;

  for (std::int64_t length = 1; length <= 300; ++length) {
    const Part start = block(0, length);
    const Part end = block(page - length, length);
    for (const LayoutPtr& row : {sequence({start}), sequence({end}), sequence({start, block(page - 3, 3), end})}) {
      const std::int64_t total = std::min(rows * row->size(), page);
      for (std::byte* packed : {packed_page, packed_page + page - total}) {
        row->pack(base, 2 * page, 0, total, packed);
        row->unpack(base, 2 * page, 0, total, packed);
      }
    }
  }
  munmap(mapping, mapped);
}

}  // namespace
}  // namespace weft::datatype
