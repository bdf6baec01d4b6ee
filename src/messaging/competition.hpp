// Notices that another program, or another thread of this one, is computing on a rank's CPU.
//
// A yield then gives away a whole time slice, and a message that comes meanwhile must wait for its end. A rank that
// sleeps gets the CPU back when it is woken. So after a slow yield there are no more for a while.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace weft::messaging {

// Safe for threads.
class Competition {
 public:
  using Clock = std::chrono::steady_clock;

  Clock::time_point lasts_until() const { return until_.load(std::memory_order_relaxed); }

  // Each trial that finds the competitor still there costs a slice, so they get rarer.
  void note_yield(Clock::time_point began, Clock::time_point ended) {
    using namespace std::chrono_literals;
    if (ended - began < 1ms) return;
    const Clock::duration last = length_;
    length_ = began < lasts_until() + last + 10ms ? std::clamp<Clock::duration>(4 * last, 2ms, 1s) : 2ms;
    until_ = ended + length_.load();
  }

 private:
  std::atomic<Clock::time_point> until_{};
  std::atomic<Clock::duration> length_{};
};

}  // namespace weft::messaging
