#include "pgas/ranges.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "pgas/sparse.hpp"

namespace weft::pgas {
namespace {

std::uint64_t in_grains(std::uint64_t size) { return size == 0 ? Ranges::grain : size + -size % Ranges::grain; }

}  // namespace

void Ranges::list(std::uint64_t start, std::uint64_t size) {
  if (size == 0) return;
  free_by_start_.emplace(start, size);
  free_by_size_.emplace(size, start);
}

void Ranges::unlist(std::uint64_t start, std::uint64_t size) {
  free_by_start_.erase(start);
  free_by_size_.erase({size, start});
}

void Ranges::add(std::uint64_t start, std::uint64_t size) {
  std::uint64_t end = start + size;
  if (const auto after = free_by_start_.find(end); after != free_by_start_.end()) {
    end += after->second;
    unlist(after->first, after->second);
  }
  if (auto before = free_by_start_.lower_bound(start); before != free_by_start_.begin()) {
    if (--before; before->first + before->second == start) {
      start = before->first;
      unlist(before->first, before->second);
    }
  }
  list(start, end - start);
}

std::optional<std::uint64_t> Ranges::take(std::uint64_t size, std::uint64_t alignment) {
  if (!std::has_single_bit(alignment))
    fail(ErrorClass::arg, "the alignment is {} but must be a power of two", alignment);
  if (size > INT64_MAX / 2) return std::nullopt;
  const std::uint64_t length = in_grains(size);
  // The best fit may be too short once it is aligned. Then one is taken that is long enough wherever it starts.
  for (const std::uint64_t least : {length, length + std::max(alignment, grain) - grain}) {
    const auto found = free_by_size_.lower_bound({least, 0});
    if (found == free_by_size_.end()) break;
    const auto [room, first] = *found;
    const std::uint64_t gap = -first % alignment;
    if (gap + length > room) continue;
    unlist(first, room);
    list(first, gap);
    list(first + gap + length, room - gap - length);
    taken_.emplace(first + gap, size);
    used_ += length;
    return first + gap;
  }
  return std::nullopt;
}

std::uint64_t Ranges::size_of(std::uint64_t start) const {
  const auto found = taken_.find(start);
  if (found == taken_.end())
    fail(ErrorClass::arg, "the pointer is not the start of an allocation, or was freed before");
  return found->second;
}

std::pair<std::uint64_t, std::uint64_t> Ranges::free_range_at(std::uint64_t address) const {
  const auto [start, size] = *std::prev(free_by_start_.upper_bound(address));
  return {start, start + size};
}

std::uint64_t Ranges::give_back(std::uint64_t start) {
  const std::uint64_t size = size_of(start);
  taken_.erase(start);
  shrink_if_sparse(taken_);
  used_ -= in_grains(size);
  add(start, in_grains(size));
  return size;
}

}  // namespace weft::pgas
