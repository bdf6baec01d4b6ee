// A spin lock that costs no atomic instruction until a process has several threads inside the library.
#pragma once

#include <sched.h>

#include <atomic>
#include <span>

namespace weft {

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// For waits that are over in a moment, unless the other side is waiting for this very core.
template <class Condition>
void spin_until(Condition condition) {
  for (int attempts = 0; !condition(); ++attempts) attempts < 100 ? relax_cpu() : static_cast<void>(sched_yield());
}

// Until it is enabled, the lock has one user at a time, who only marks that it is inside.
//
// That user stores `is_inside_` and then loads `is_enabled_`. `enable` stores `is_enabled_`, makes every thread of the
// process pass a fence, and then loads `is_inside_`. So either the user sees that it must take the lock, or `enable`
// sees the user and waits for it to leave. This is Dekker's handshake, with the whole cost on the rare side.
class Lock {
 public:
  explicit Lock(bool is_enabled) : is_enabled_(is_enabled) {}

  // When it returns, any thread may use the locks. The caller holds none, and no other thread is enabling them.
  static void enable(std::span<Lock* const> locks);

  bool try_lock() { return !is_held_.load(std::memory_order_relaxed) && try_enter(); }
  void lock() {
    if (!try_enter()) [[unlikely]]
      contend();
  }
  void unlock() {
    is_held_.store(false, std::memory_order_release);
    is_inside_.store(false, std::memory_order_release);
  }

 private:
  bool try_enter() {
    is_inside_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return !is_enabled_.load(std::memory_order_relaxed) || !is_held_.exchange(true, std::memory_order_acquire);
  }
  [[gnu::noinline]] void contend() {
    spin_until([this] { return try_lock(); });
  }

  std::atomic<bool> is_enabled_, is_held_ = false;
  std::atomic<bool> is_inside_ = false;  // means nothing once `enable` has returned
};

}  // namespace weft
