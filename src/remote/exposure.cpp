#include "remote/exposure.hpp"

#include "base/error.hpp"

namespace weft::remote {

void Exposure::attach(const void* first, std::int64_t size) {
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(first), end = start + size;
  const std::lock_guard lock(mutex_);
  if (size == 0) return static_cast<void>(empty_attachments_.insert(start));
  if (const auto after = ends_.lower_bound(end); after != ends_.begin() && std::prev(after)->second > start)
    fail(ErrorClass::rma_attach, "the {} bytes at {} overlap memory that is attached already", size, first);
  ends_[start] = end;
}

void Exposure::detach(const void* first) {
  const auto start = reinterpret_cast<std::uintptr_t>(first);
  const std::lock_guard lock(mutex_);
  if (!empty_attachments_.extract(start) && !ends_.extract(start))
    fail(ErrorClass::rma_attach, "no memory is attached at {}", first);
}

// Scattered bytes may lie in several attachments, so only their ends are checked.
bool Exposure::contains(std::uintptr_t low, std::uintptr_t high, bool are_adjacent) const {
  if (control.is_abandoned) return false;
  if (!has_attachments_) return true;
  const std::lock_guard lock(mutex_);
  for (std::uintptr_t address = low; address < high;) {
    const auto after = ends_.upper_bound(address);
    if (after == ends_.begin() || std::prev(after)->second <= address) return false;
    address = std::max(std::prev(after)->second, are_adjacent ? 0 : high - 1);
  }
  return low <= high;
}

void Exposure::note_refusal(int origin) {
  const std::lock_guard lock(mutex_);
  refused_.insert(origin);
}

bool Exposure::take_refusal(int origin) {
  const std::lock_guard lock(mutex_);
  return refused_.erase(origin) > 0;
}

void fail_not_attached(int rank) {
  fail(ErrorClass::rma_range, "an access lies outside the memory that rank {} has attached to the window", rank);
}

}  // namespace weft::remote
