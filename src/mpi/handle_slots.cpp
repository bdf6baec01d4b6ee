#include "mpi/handle_slots.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cassert>

#include "base/error.hpp"

namespace weft::mpi {
namespace {

// Arrays of this many slots or more are mappings. So many slots fill whole pages, even of 64 KiB.
constexpr std::uint32_t slots_per_piece = 8192;

}  // namespace

void HandleSlots::Free::operator()(Slot* slots) const {
  if (capacity < slots_per_piece)
    delete[] slots;
  else
    munmap(slots, capacity * sizeof(Slot));
}

void HandleSlots::set(std::uint32_t index, Object* object) {
  if (index >= capacity_) grow(std::max(128U, std::bit_ceil(index + 1)));
  slots_.load()[index] = object;
  written_ = std::max(written_, index + 1);
}

void HandleSlots::grow(std::uint32_t capacity) {
  void* const memory = capacity < slots_per_piece ? new Slot[capacity]{}
                                                  : mmap(nullptr, capacity * sizeof(Slot), PROT_READ | PROT_WRITE,
                                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail_with_errno(text("make room for {} handles", capacity));
  std::unique_ptr<Slot, Free> larger(static_cast<Slot*>(memory), {capacity});
  for (std::uint32_t i = 0; i < written_; ++i) larger.get()[i].store(get(i), std::memory_order_relaxed);
  Slot* const outgrown = slots_.exchange(generations_.emplace_back(std::move(larger)).get());
  if (const std::uint32_t old = capacity_.exchange(capacity); old >= slots_per_piece)
    madvise(outgrown, old * sizeof(Slot), MADV_DONTNEED);
}

// One spare piece stays, so that a loop at the border of a piece makes no system call.
void HandleSlots::trim(std::uint32_t end) {
  const std::uint32_t kept = (end / slots_per_piece + 2) * slots_per_piece;
  if (written_ <= kept) return;
  assert(std::all_of(slots_ + end, slots_ + written_, [](const Slot& slot) { return slot == nullptr; }));
  madvise(slots_ + kept, (written_ - kept) * sizeof(Slot), MADV_DONTNEED);
  written_ = kept;
}

}  // namespace weft::mpi
