// The last few small blocks that a process has freed. It takes them again without the arena's lock.
#pragma once

#include <array>
#include <atomic>
#include <cassert>
#include <cstdint>

namespace weft::memory {

// Safe for threads. A slot is zero, or owns the one block that it describes in full. A block enters and leaves by one
// atomic operation on its slot, so it has one owner at all times, and a value that comes back is as good as before.
class BlockCache {
 public:
  static constexpr std::uint64_t largest = 8192, slot_count = 32;

  // An offset of zero is no block.
  struct Block {
    std::uint64_t offset, size;
  };

  // Returns zero if no block has just that size.
  std::uint64_t take(std::uint64_t size) {
    for (std::uint64_t i = 0; i < slot_count; ++i) {
      std::atomic<std::uint64_t>& slot = slot_for(size, i);
      std::uint64_t word = slot.load(std::memory_order_relaxed);
      if (decode(word).size == size && slot.compare_exchange_strong(word, 0)) return decode(word).offset;
    }
    return 0;
  }

  // Returns the block that had to make way, which is now the caller's.
  Block put(Block block) {
    assert(block.offset != 0 && block.size <= largest);
    const std::uint64_t word = block.offset << size_bits | block.size;
    for (std::uint64_t i = 0; i < slot_count; ++i) {
      std::atomic<std::uint64_t>& slot = slot_for(block.size, i);
      std::uint64_t seen = slot.load(std::memory_order_relaxed);
      if (seen == 0 && slot.compare_exchange_strong(seen, word)) return {};
    }
    return replace_next(word);
  }

  // Empties each slot in turn.
  Block evict() { return replace_next(0); }

 private:
  static constexpr int size_bits = 16;

  static Block decode(std::uint64_t word) { return {word >> size_bits, word % (1 << size_bits)}; }
  // Each size starts its search at another slot, so that a block which was just put is found at once.
  std::atomic<std::uint64_t>& slot_for(std::uint64_t size, std::uint64_t attempt) {
    constexpr std::uint64_t prime = 31;
    return slots_[(size % prime + attempt) % slot_count];
  }
  Block replace_next(std::uint64_t word) { return decode(slots_[replaced_++ % slot_count].exchange(word)); }

  std::array<std::atomic<std::uint64_t>, slot_count> slots_{};
  std::atomic<std::uint64_t> replaced_ = 0;
};

}  // namespace weft::memory
