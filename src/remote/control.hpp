// The words in shared memory by which a node's ranks take turns on one rank's part of a segment.
#pragma once

#include <atomic>

#include "transport/shm/node.hpp"

namespace weft::remote {

enum class LockMode : std::uint8_t { shared, exclusive };

// A lock that is granted in the order of asking, so that a rank which locks in a loop starves no other.
class TicketLock {
 public:
  struct Ticket {
    LockMode mode;
    std::uint64_t earlier;
  };

  Ticket ask(LockMode mode) { return {mode, asked_.fetch_add(weight_of(mode))}; }
  bool is_granted(Ticket ticket) const {
    const std::uint64_t unreleased = ticket.earlier - released_.load();
    return (ticket.mode == LockMode::shared ? unreleased % weight_of(LockMode::shared) : unreleased) == 0;
  }
  void release(LockMode mode, transport::shm::Node& node) {
    released_.fetch_add(weight_of(mode));
    if (waiters == 0) return;
    for (int resident = 0; resident < node.size(); ++resident) node.resident(resident).doorbell.ring();
  }

  std::atomic<int> waiters = 0;  // those who may be asleep

 private:
  // Shared holders count in the upper half of each word, and exclusive ones in the lower.
  static std::uint64_t weight_of(LockMode mode) { return mode == LockMode::shared ? std::uint64_t{1} << 32 : 1; }

  std::atomic<std::uint64_t> asked_ = 0, released_ = 0;
};

struct alignas(memory::cache_line) Control {
  TicketLock lock;
  // See update.cpp.
  std::atomic<bool> is_updated_in_bulk = false, has_had_atomics = false;
};

}  // namespace weft::remote
