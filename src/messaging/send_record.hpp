// What the two sides of a rendezvous between local ranks share.
//
// The kernel copies between their buffers, where it may. One side takes chunks from the front and the other from the
// back, so both copy at once, and the receiver finishes alone if the sender is busy.
#pragma once

#include <algorithm>
#include <optional>

#include "base/units.hpp"
#include "memory/gpu/sharing.hpp"
#include "messaging/protocol.hpp"

namespace weft::messaging {

// Below this, a system call or a registration costs more than a second copy.
inline constexpr std::int64_t least_direct_copy = 16 * KiB;

// The sender frees it when the receiver has said its last word: `finish`, `clear_to_send` or `cancelled`.
struct SendRecord {
  // Exactly one call returns true: the receiver's that claims the message, or the sender's that cancels it.
  bool close() { return is_open.exchange(false); }

  std::atomic<bool> is_open = true;
  std::atomic<std::int64_t> chunks_taken = 0;
  bool is_on_gpu = false;  // where `shared` says
  memory::gpu::Shared shared;
};

// One side's supply of chunks. The sides take from opposite ends, so one shared count keeps them from meeting.
class Chunks {
 public:
  // The end goes by rank and not by role, so that data which goes to and fro stays with one core.
  Chunks(SendRecord& record, std::int64_t length, int self, int other)
      : record_(record),
        length_(length),
        size_(size_for(length)),
        count_((length + size_ - 1) / size_),
        takes_front_(self < other) {}

  std::int64_t count() const { return count_; }

  std::optional<Range> take() {
    if (record_.chunks_taken++ >= count_) return std::nullopt;
    const std::int64_t index = takes_front_ ? taken_++ : count_ - ++taken_;
    return Range{index * size_, std::min(length_, (index + 1) * size_)};
  }

 private:
  // An even number of equal chunks. An odd one left over would keep one side waiting for the other.
  static std::int64_t size_for(std::int64_t length) {
    constexpr std::int64_t page = 4 * KiB, largest = 256 * KiB;
    const std::int64_t pages = (length - 1) / page + 1, pairs = (length - 1) / (2 * largest) + 1;
    return std::max(least_direct_copy, ((pages - 1) / (2 * pairs) + 1) * page);
  }

  SendRecord& record_;
  const std::int64_t length_, size_, count_;
  const bool takes_front_;
  std::int64_t taken_ = 0;
};

}  // namespace weft::messaging
