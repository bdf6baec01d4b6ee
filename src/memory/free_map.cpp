#include "memory/free_map.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

namespace weft::memory {
namespace {

constexpr std::uint64_t word_bits = 64, leaf_units = 512, leaf_span = leaf_units * FreeMap::unit;
constexpr std::uint64_t page_units = FreeMap::page / FreeMap::unit, leaf_pages = leaf_units / page_units;

// Visits the bits [first, end) of an array of words that hold `width` bits each, as a word's number and a mask.
template <class Visit>
void for_each_word(std::uint64_t first, std::uint64_t end, std::uint64_t width, Visit visit) {
  while (first < end) {
    const std::uint64_t count = std::min(end - first, width - first % width);
    visit(first / width, UINT64_MAX >> (word_bits - count) << first % width);
    first += count;
  }
}

}  // namespace

// All in bytes. The first three are runs of free units.
struct FreeMap::Summary {
  std::uint64_t head, tail, longest, taken, idle;
};

// Every page that has a taken unit is backed.
struct FreeMap::Leaf {
  static constexpr std::uint64_t words = leaf_units / word_bits;

  // The first unit from `from` on that is taken or, if not `is_taken`, free. Or else the leaf's end.
  std::uint64_t next(std::uint64_t from, bool is_taken) const {
    for (; from < leaf_units; from += word_bits - from % word_bits) {
      const std::uint64_t word = taken[from / word_bits];
      if (const std::uint64_t rest = (is_taken ? word : ~word) >> from % word_bits)
        return from + std::countr_zero(rest);
    }
    return leaf_units;
  }

  // The first run of free bytes from `from` on. It is empty if there is none.
  Range free_run(std::uint64_t from) const {
    const std::uint64_t first = next(from / unit, false);
    return {first * unit, (next(first, true) - first) * unit};
  }

  bool is_idle(std::uint64_t number) const {
    static_assert(page_units == 32);
    return (backed >> number & 1) && static_cast<std::uint32_t>(taken[number / 2] >> number % 2 * page_units) == 0;
  }

  Summary summary() const {
    Summary result{.taken = leaf_span};
    for (Range run = free_run(0); run.size > 0; run = free_run(run.start + run.size)) {
      if (run.start == 0) result.head = run.size;
      if (run.start + run.size == leaf_span) result.tail = run.size;
      result.longest = std::max(result.longest, run.size);
      result.taken -= run.size;
    }
    for (std::uint64_t number = 0; number < leaf_pages; ++number) result.idle += is_idle(number) ? page : 0;
    return result;
  }

  std::array<std::uint64_t, words> taken;
  std::uint64_t backed;
};

std::size_t FreeMap::size_for(std::uint64_t span) { return span / leaf_span * (sizeof(Leaf) + 2 * sizeof(Summary)); }

FreeMap::FreeMap(std::byte* memory, std::uint64_t span)
    : leaf_count_(span / leaf_span),
      leaves_(reinterpret_cast<Leaf*>(memory)),
      tree_(reinterpret_cast<Summary*>(leaves_ + leaf_count_)) {
  assert(std::has_single_bit(leaf_count_));
}

void FreeMap::rebuild() { summarize({0, leaf_count_ * leaf_span}); }

std::uint64_t FreeMap::taken() const { return tree_[1].taken; }
std::uint64_t FreeMap::idle() const { return tree_[1].idle; }

std::optional<std::uint64_t> FreeMap::first_fit(std::uint64_t size) const {
  if (tree_[1].longest < size) return std::nullopt;
  std::uint64_t node = 1, start = 0;
  for (std::uint64_t half = leaf_count_ * leaf_span / 2; node < leaf_count_; half /= 2) {
    node *= 2;
    if (tree_[node].longest >= size) continue;
    start += half;
    if (tree_[node].tail + tree_[node + 1].head >= size) return start - tree_[node].tail;
    ++node;
  }
  const Leaf& leaf = leaves_[node - leaf_count_];
  Range run = leaf.free_run(0);
  while (run.size < size) {
    assert(run.size > 0);
    run = leaf.free_run(run.start + run.size);
  }
  return start + run.start;
}

FreeMap::Range FreeMap::last_idle(std::uint64_t most) const {
  assert(idle() > 0 && most > 0);
  std::uint64_t node = 1;
  while (node < leaf_count_) node = 2 * node + (tree_[2 * node + 1].idle > 0);
  const auto is_idle = [this](std::uint64_t number) {
    return leaves_[number / leaf_pages].is_idle(number % leaf_pages);
  };
  std::uint64_t end = (node - leaf_count_ + 1) * leaf_pages;
  while (!is_idle(end - 1)) --end;
  std::uint64_t first = end;
  while (first > 0 && (end - first) * page < most && is_idle(first - 1)) --first;
  return {first * page, (end - first) * page};
}

std::uint64_t FreeMap::take(Range range) {
  const std::uint64_t end = range.start + range.size;
  std::uint64_t fresh = 0;
  for_each_word(range.start / page, (end + page - 1) / page, leaf_pages, [&](std::uint64_t leaf, std::uint64_t mask) {
    fresh += std::popcount(mask & ~leaves_[leaf].backed) * page;
    leaves_[leaf].backed |= mask;
  });
  for_each_word(range.start / unit, end / unit, word_bits, [this](std::uint64_t number, std::uint64_t mask) {
    std::uint64_t& word = leaves_[number / Leaf::words].taken[number % Leaf::words];
    assert((word & mask) == 0);
    word |= mask;
  });
  summarize(range);
  return fresh;
}

void FreeMap::give_back(Range range, bool is_discarded) {
  const std::uint64_t end = range.start + range.size;
  for_each_word(range.start / unit, end / unit, word_bits, [this](std::uint64_t number, std::uint64_t mask) {
    std::uint64_t& word = leaves_[number / Leaf::words].taken[number % Leaf::words];
    assert((word & mask) == mask);
    word &= ~mask;
  });
  if (is_discarded)
    for_each_word((range.start + page - 1) / page, end / page, leaf_pages,
                  [this](std::uint64_t leaf, std::uint64_t mask) { leaves_[leaf].backed &= ~mask; });
  summarize(range);
}

void FreeMap::summarize(Range range) {
  assert(range.size > 0 && (range.start | range.size) % unit == 0);
  assert(range.start + range.size <= leaf_count_ * leaf_span);
  std::uint64_t first = leaf_count_ + range.start / leaf_span;
  std::uint64_t last = leaf_count_ + (range.start + range.size - 1) / leaf_span;
  for (std::uint64_t node = first; node <= last; ++node) tree_[node] = leaves_[node - leaf_count_].summary();
  for (std::uint64_t half = leaf_span; first > 1; half *= 2) {
    first /= 2;
    last /= 2;
    for (std::uint64_t node = first; node <= last; ++node) {
      const Summary &low = tree_[2 * node], &high = tree_[2 * node + 1];
      tree_[node] = {.head = low.head == half ? half + high.head : low.head,
                     .tail = high.tail == half ? half + low.tail : high.tail,
                     .longest = std::max({low.longest, high.longest, low.tail + high.head}),
                     .taken = low.taken + high.taken,
                     .idle = low.idle + high.idle};
    }
  }
}

}  // namespace weft::memory
