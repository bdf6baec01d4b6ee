// Hands out ranges of addresses, by best fit. It never touches them, so they may be on a GPU.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

namespace weft::pgas {

class Ranges {
 public:
  // Every range starts and ends at a multiple of this.
  static constexpr std::uint64_t grain = 16;

  void add(std::uint64_t start, std::uint64_t size);
  // The alignment is a power of two.
  std::optional<std::uint64_t> take(std::uint64_t size, std::uint64_t alignment);
  // These two give the size that was asked for, and fail unless `start` was taken.
  std::uint64_t size_of(std::uint64_t start) const;
  std::uint64_t give_back(std::uint64_t start);
  // The start and the end of the free range that holds the address.
  std::pair<std::uint64_t, std::uint64_t> free_range_at(std::uint64_t address) const;

  std::uint64_t used() const { return used_; }

 private:
  void list(std::uint64_t start, std::uint64_t size);
  void unlist(std::uint64_t start, std::uint64_t size);

  std::map<std::uint64_t, std::uint64_t> free_by_start_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> free_by_size_;
  std::unordered_map<std::uint64_t, std::uint64_t> taken_;
  std::uint64_t used_ = 0;
};

}  // namespace weft::pgas
