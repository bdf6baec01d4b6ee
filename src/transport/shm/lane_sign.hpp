// What one lane of a rank shows its node, so that a rank that is waiting can tell whose progress thread would help.
#pragma once

#include <atomic>

#include "memory/arena.hpp"

namespace weft::transport::shm {

// These are hints. One that is out of date costs a needless summons, or delays one until the waiter's next look.
struct alignas(memory::line_pair) LaneSign {
  static constexpr int mask_bits = 64;

  std::atomic<bool> is_attended;   // a thread of the program is waiting on the lane, and so makes all progress
  std::atomic<bool> is_receiving;  // a receive is posted, or is waiting for the rest of its bytes
  std::atomic<bool> is_flooded;    // it holds so many unexpected pushes that further ones would only be copied again
  std::atomic<bool> has_backlog;
  std::atomic<bool> has_shared_work;  // an activity that other ranks may depend on
  // The local ranks, modulo `mask_bits`, that have found no room for a packet to this lane. Each sets its bit after its
  // own `has_backlog`. This lane clears a bit before it looks at those, and sets it again if it is still true.
  std::atomic<std::uint64_t> blocked_writers;
};

}  // namespace weft::transport::shm
