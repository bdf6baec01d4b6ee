// The buffer of a collective that holds one block of ints for each peer.
#pragma once

#include "support/world.hpp"

namespace weft::test {

struct Blocks {
  // The seed of a block that stays untouched.
  static constexpr int no_data = -1;

  // Irregular blocks lie in reverse order with gaps between them. An int that must stay untouched ends both kinds.
  Blocks(Ints block_counts, bool irregular) : counts(std::move(block_counts)), offsets(counts.size()) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::size_t block = irregular ? counts.size() - 1 - i : i;
      offsets[block] = total + irregular;
      total = offsets[block] + counts[block];
    }
    ++total;
  }

  Ints filled(const Ints& seeds) const {
    Ints buffer = blank(total);
    for (std::size_t i = 0; i < counts.size(); ++i)
      if (seeds[i] != no_data) overwrite(buffer, pattern(seeds[i], counts[i]), offsets[i]);
    return buffer;
  }

  template <class Offset>
  std::vector<Offset> byte_offsets() const {
    std::vector<Offset> bytes(offsets.begin(), offsets.end());
    for (Offset& offset : bytes) offset *= sizeof(int);
    return bytes;
  }

  Ints counts;
  Ints offsets;
  int total = 0;
};

inline Ints map_each(Ints values, const std::function<int(int)>& function) {
  for (int& value : values) value = function(value);
  return values;
}

}  // namespace weft::test
