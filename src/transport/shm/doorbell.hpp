// How a sleeping rank is woken.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace weft::transport::shm {

// A sleeper arms the bell, looks for work once more, and sleeps. Others make work for it and then ring.
//
// Ringing has no fence, which would slow every send. So a ringer whose work is still in its store buffer can miss a
// bell that is being armed at that moment. The sleeper's first sleep must therefore be short.
class Doorbell {
 public:
  void ring() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (state_.load(std::memory_order_relaxed) & armed) [[unlikely]]
      wake();
  }

  std::uint32_t arm() { return state_.fetch_or(armed) | armed; }
  // Returns whether the bell has rung since `arm` returned `ticket`.
  bool sleep(std::uint32_t ticket, std::chrono::microseconds limit);

 private:
  static constexpr std::uint32_t armed = 1;

  void wake();

  std::atomic<std::uint32_t> state_;  // twice the number of wake-ups, plus `armed`
};

}  // namespace weft::transport::shm
