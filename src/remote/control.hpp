// The words in shared memory by which a node's ranks take turns on one rank's part of a window.
#pragma once

#include <atomic>
#include <cassert>
#include <span>

#include "transport/shm/node.hpp"
#include "transport/shm/turn.hpp"

namespace weft::remote {

enum class LockMode : std::uint8_t { shared, exclusive };

// A lock that is granted in the order of asking, so that a rank which locks in a loop starves no other.
//
// Each word is a sum of weights modulo 2^64: 1 for an exclusive request and 2^32 for a shared one. Only differences of
// the words are looked at, and in those every carry and wrap cancels. No later request is released while an exclusive
// one waits, and no later exclusive one while a shared one waits. So `earlier - released_` counts in its lower half the
// exclusive requests ahead of a ticket and, for an exclusive ticket, in its upper half the shared ones.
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
  void release(LockMode mode) {
    assert(unreleased(mode) > 0);
    released_.fetch_add(weight_of(mode));
  }

 private:
  // Both halves are about to wrap, so that every test crosses that.
  static constexpr std::uint64_t start = 0xffff'fffd'ffff'fffd;

  static std::uint64_t weight_of(LockMode mode) { return mode == LockMode::shared ? std::uint64_t{1} << 32 : 1; }
  std::uint32_t unreleased(LockMode mode) const {
    const std::uint64_t released = released_.load();
    return static_cast<std::uint32_t>((asked_.load() - released) / weight_of(mode));
  }

  std::atomic<std::uint64_t> asked_ = start, released_ = start;
};

// The ranks that share memory each have one for a window, in one array.
struct alignas(memory::cache_line) Control {
  static constexpr int none = -1;

  // Which of the array's locks this rank waits for. See LockWait.
  struct Waiter {
    std::atomic<std::uint64_t> earlier = 0;
    std::atomic<LockMode> mode{};
    std::atomic<int> target = none, other_threads = 0, local_rank = 0;
  };

  TicketLock lock;
  std::atomic<int> lock_waits = 0;
  // See accumulate.cpp.
  transport::shm::Turn bulk_turn;
  std::atomic<bool> has_had_atomics = false;
  // The owner has left without knowing that the others are done. See Window::or_abandon.
  std::atomic<bool> is_abandoned = false;
  Waiter waiter;
};

// While it lives, the release that grants the ticket rings this rank's doorbell.
//
// It is published before the waiter looks at the lock, and a release changes the lock before it looks for waiters, all
// in sequentially consistent order. So either the waiter sees its grant, or the release sees the whole of the waiter.
// A rank has room for one ticket. While more of its threads wait, any release that has waiters rings.
class LockWait {
 public:
  LockWait(std::span<Control> controls, Control& own, int local_rank, Control& target, TicketLock::Ticket ticket);
  LockWait(const LockWait&) = delete;
  ~LockWait();

 private:
  Control::Waiter& waiter_;
  Control& target_;
  bool has_slot_;
};

// Whether the rank that has `sharer` must be woken after a release of the lock of `target`.
bool may_be_next(std::span<Control> controls, const Control& sharer, const Control& target);

// Releases the lock of `target`, which is one of `controls`, and wakes the ranks whose turn it then is.
void unlock_and_wake(std::span<Control> controls, Control& target, LockMode mode, transport::shm::Node& node);

}  // namespace weft::remote
