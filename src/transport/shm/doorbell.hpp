// How a rank is woken: the threads that sleep in its waits, and its progress thread.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/descriptor.hpp"

namespace weft::transport::shm {

// A sleeper arms the bell, looks for work once more, and sleeps. Others make work for it and then ring.
//
// Ringing has no fence, which would slow every send. So a ringer whose work is still in its store buffer can miss a
// bell that is being armed at that moment. The sleeper's first sleep must therefore have a limit.
//
// The progress thread also watches the network, and so sleeps on a socket and not on the futex. A summons is a datagram
// to that socket. While the thread is on call, a ring summons it too.
class Doorbell {
 public:
  void ring() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (state_.load(std::memory_order_relaxed) & listeners) [[unlikely]]
      wake();
  }
  bool is_on_call() const { return state_.load(std::memory_order_relaxed) & on_call; }
  // It may stay so after the sleeper has gone.
  bool is_armed() const { return state_.load(std::memory_order_relaxed) & armed; }

  std::uint32_t arm() { return state_.fetch_or(armed) | armed; }
  // Returns whether the bell has rung since `arm` returned `ticket`.
  bool sleep(std::uint32_t ticket, std::chrono::microseconds limit);

  // For the progress thread. A ring ends its being on call.
  Descriptor open_socket();
  void set_on_call(bool is_on_call) { is_on_call ? state_ |= on_call : state_ &= ~on_call; }
  // Before its last look for work. Until then further summonses send nothing.
  void expect_summons() { is_summoned_ = false; }

  bool has_socket() const { return socket_name_ != 0; }
  bool can_summon() const { return has_socket() && !is_summoned_; }
  void summon();

  std::atomic<pid_t> progress_thread;  // in its own PID namespace; zero while there is none

 private:
  static constexpr std::uint32_t armed = 1, on_call = 2, listeners = armed | on_call, one_ring = 4;

  void wake();

  std::atomic<std::uint32_t> state_;
  std::atomic<bool> is_summoned_;
  std::atomic<std::uint64_t> socket_name_;
};

}  // namespace weft::transport::shm
