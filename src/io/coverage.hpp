// Which bytes of a window the ranks have named. Counting them would not do: an overlap could hide a hole.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "io/view.hpp"

namespace weft::io {

class Coverage {
 public:
  // Offsets lie in [0, size).
  void clear(std::int64_t size) { words_.assign(size / word_bits + 1, 0); }

  void add(const Row& row) {
    for (std::uint64_t begin = row.offset, left = row.count; left > 0; --left, begin += row.stride) {
      const std::uint64_t end = begin + row.length, first = begin / word_bits, last = end / word_bits;
      const Word head = ones << begin % word_bits, tail = ~(ones << end % word_bits);
      if (first == last) {
        words_[first] |= head & tail;
        continue;
      }
      words_[first] |= head;
      std::fill(&words_[first + 1], &words_[last], ones);
      words_[last] |= tail;
    }
  }

  // Calls `visit(offset, length)` for each unbroken run.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const std::int64_t size = std::ssize(words_) * word_bits;
    for (std::int64_t begin = next(0, 0), end = 0; begin < size; begin = next(end, 0)) {
      end = next(begin, ones);
      visit(begin, end - begin);
    }
  }

 private:
  using Word = std::uint64_t;
  static constexpr int word_bits = 64;
  static constexpr Word ones = ~Word{0};

  // The first bit from `offset` on that is not like those of `skipped`.
  std::int64_t next(std::int64_t offset, Word skipped) const {
    std::int64_t index = offset / word_bits;
    Word word = (words_[index] ^ skipped) & ones << offset % word_bits;
    while (word == 0 && index + 1 < std::ssize(words_)) word = words_[++index] ^ skipped;
    return index * word_bits + std::countr_zero(word);
  }

  std::vector<Word> words_;
};

}  // namespace weft::io
