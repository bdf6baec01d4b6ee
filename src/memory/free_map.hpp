// Which bytes of one of the arena's segments are free, and which of its pages hold memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::memory {

// The truth is a bit for each unit and a bit for each page, so free neighbours merge by themselves. A binary tree of
// summaries finds the first fit in logarithmic time, and can be made again from the bits at any moment.
//
// This is a view of memory that ranks share. Its users take turns.
class FreeMap {
 public:
  static constexpr std::uint64_t unit = 128, page = 4096;

  // In bytes from the start of the segment, and in whole units.
  struct Range {
    std::uint64_t start, size;
  };

  // The memory that the map of `span` bytes needs. The span is a power of two, and at least 64 KiB.
  static std::size_t size_for(std::uint64_t span);

  // Zeroed memory, once it is rebuilt, says that all is free and no page is backed.
  FreeMap(std::byte* memory, std::uint64_t span);
  void rebuild();

  std::uint64_t taken() const;
  // The bytes of the pages that are backed, though nothing in them is taken.
  std::uint64_t idle() const;

  std::optional<std::uint64_t> first_fit(std::uint64_t size) const;
  // The last run of idle pages, or its last `most` bytes rounded up to a page. There must be one.
  Range last_idle(std::uint64_t most) const;

  // Its pages count as backed from now on. Returns the bytes of those that did not.
  std::uint64_t take(Range range);
  // If it `is_discarded`, the pages that lie wholly within it are backed no longer.
  void give_back(Range range, bool is_discarded);

 private:
  struct Leaf;
  struct Summary;

  void summarize(Range range);

  std::uint64_t leaf_count_;
  Leaf* leaves_;
  Summary* tree_;  // node 1 is the root, node n has the children 2n and 2n + 1, and leaf i is node `leaf_count_` + i
};

}  // namespace weft::memory
