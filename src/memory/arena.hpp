// The memory that a node's ranks share. It is one memfd, so it has no name to leak and does not depend on /dev/shm.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/descriptor.hpp"
#include "memory/block_cache.hpp"

namespace weft::memory {

// A place in the arena, the same for every rank. Zero is none.
using Offset = std::uint64_t;

inline constexpr std::size_t cache_line = 64;
// Processors fetch lines in pairs, so two cores that write to one pair slow each other down.
inline constexpr std::size_t line_pair = 2 * cache_line;

// Any rank and thread may allocate, and may free what another allocated. A block goes to the lowest place where it
// fits. A freed block must not even be read, since its segment may be unmapped.
//
// The arena holds the pages that live blocks touch, and idle ones up to half of what is live plus `kept_idle`. Its own
// records take a quarter of a percent of the segments in use. The blocks in a process's cache count as live.
class Arena {
 public:
  // An offset and its address agree in their remainders by this.
  static constexpr std::size_t alignment = std::size_t{1} << 24;
  static constexpr std::size_t kept_idle = std::size_t{8} << 20;

  struct Unmap {
    void operator()(std::byte* first) const;
    std::size_t size;
  };
  using Mapping = std::unique_ptr<std::byte, Unmap>;

  // Makes an arena whose first block, `root`, has `root_size` zeroed bytes.
  static Descriptor create(std::size_t root_size);

  explicit Arena(Descriptor file);
  Arena(const Arena&) = delete;
  ~Arena();

  Offset root() const;

  // The block starts on a pair of lines. Its pages exist, so a lack of memory is an error here and not a signal later.
  // Those that it has to itself lie on the caller's NUMA node.
  Offset allocate(std::size_t size);
  Offset allocate_zeroed(std::size_t size);
  void free(Offset block, std::size_t size);

  // For large blocks, whose pages are best allocated by the ranks that will use them, and go back to the system at
  // once. They hold zeros.
  Offset reserve(std::size_t size);
  void populate(Offset first, std::size_t size);
  void discard(Offset first, std::size_t size);
  void release(Offset block, std::size_t size);

  // For a very large block, which each rank maps by itself and not through `at`. It then takes no more address space
  // than its size, and only for as long as the mapping lives.
  Offset reserve_unmapped(std::size_t size);
  Mapping map(Offset first, std::size_t size);

  // Gives back the address space of segments that other ranks have emptied. Allocating and freeing do so too.
  void unmap_unused();

  // Offsets of one segment are as far apart as their addresses. A block lies within one.
  static int segment_of(Offset offset) { return std::bit_width(offset >> first_segment_bits); }

  template <class T = std::byte>
  T* at(Offset offset) {
    const int segment = segment_of(offset);
    std::byte* base = segments_[segment].load(std::memory_order_acquire);
    return reinterpret_cast<T*>((base ? base : map_segment(segment)) + (offset - segment_start(segment)));
  }

 private:
  struct Header;
  class Ledger;
  struct Taken {
    Offset block;
    std::size_t fresh;  // the bytes of its pages that hold no memory yet
  };

  // Segments double in size and are mapped when first used, so address space grows only with the need.
  static constexpr int first_segment_bits = 24, offset_bits = 46, segment_count = offset_bits - first_segment_bits + 1;
  static Offset segment_start(int segment) {
    return segment == 0 ? 0 : Offset{1} << (first_segment_bits + segment - 1);
  }
  static std::size_t segment_size(int segment) { return segment_start(segment + 1) - segment_start(segment); }

  std::byte* map_segment(int segment);
  void unmap_segment(int segment);
  Taken allocate_pages(std::size_t size);
  void bring_near(Offset block, std::size_t size);
  template <class Step>
  void or_release(Offset block, std::size_t size, Step step);
  void give_back(Offset block, std::size_t size, bool is_discarded);

  Descriptor file_;
  std::array<std::atomic<std::byte*>, segment_count> segments_{};
  std::atomic<std::uint32_t> mapped_ = 0;       // a bit for each segment that is mapped, or whose records are
  std::array<Mapping, segment_count> records_;  // under the header's mutex
  Header* header_;
  alignas(line_pair) BlockCache cache_;
};

}  // namespace weft::memory
