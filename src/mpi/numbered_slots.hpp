// A sequence in which appending, removing and finding the nth item each take logarithmic time.
#pragma once

#include <bit>
#include <cstddef>
#include <vector>

namespace weft::mpi {

// An item keeps its slot, and leaves a gap when it is removed. A Fenwick tree counts the items between the gaps.
template <class T>
class NumberedSlots {
 public:
  // Gaps included.
  std::size_t slot_count() const { return slots_.size(); }

  // Returns the item's slot.
  std::size_t append(const T& item) {
    const std::size_t slot = slots_.size();
    std::size_t count = 1;
    for (std::size_t width = 1; slot & width; width *= 2) count += slots_[slot - width].count;
    slots_.push_back({item, count});
    return slot;
  }

  void remove(std::size_t slot) {
    for (; slot < slots_.size(); slot |= slot + 1) --slots_[slot].count;
  }

  // `n` must be less than the number of items.
  const T& nth(std::size_t n) const {
    std::size_t slot = 0;
    for (std::size_t width = std::bit_floor(slots_.size()); width > 0; width /= 2) {
      if (slot + width > slots_.size() || slots_[slot + width - 1].count > n) continue;
      slot += width;
      n -= slots_[slot - 1].count;
    }
    return slots_[slot].item;
  }

 private:
  struct Slot {
    T item;
    std::size_t count;  // for slot i, of the items in the slots from i & (i + 1) to i
  };

  std::vector<Slot> slots_;
};

}  // namespace weft::mpi
