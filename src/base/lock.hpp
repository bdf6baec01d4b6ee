// A spin lock that costs no atomic instruction while a process has only one thread inside the library.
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

// While it is disabled, the lock has one user at a time, its owner, who only marks that it is inside.
//
// The owner stores `is_inside_` and then loads `is_enabled_`. `enable` stores `is_enabled_`, makes every thread of the
// process pass a fence, and then loads `is_inside_`. So either the owner sees that it must take the lock, or `enable`
// sees the owner and waits for it to leave. This is Dekker's handshake, with the whole cost on the rare side.
//
// Any other thread comes only while the lock is enabled, and so never writes `is_inside_`. And `is_held_` is false
// while the owner is inside by its mark, so it tells `unlock` which way its caller came.
class Lock {
 public:
  explicit Lock(bool is_enabled) : is_enabled_(is_enabled) {}

  // Whether `enable` takes microseconds. Otherwise it takes 10 ms. Asking is quickest while there is only one thread.
  static bool is_quick_to_enable();
  // When it returns, any thread may use the locks. The caller holds none, and no other thread is switching them.
  static void enable(std::span<Lock* const> locks);
  // Once all threads but the owner have stopped using it.
  bool is_enabled() const { return is_enabled_.load(std::memory_order_relaxed); }
  void disable() { is_enabled_.store(false, std::memory_order_release); }

  bool try_lock() {
    if (!is_enabled_.load(std::memory_order_relaxed)) [[likely]] {
      is_inside_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (!is_enabled_.load(std::memory_order_acquire)) [[likely]]
        return true;
      is_inside_.store(false, std::memory_order_release);
    }
    return !is_held_.load(std::memory_order_relaxed) && !is_held_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    if (!try_lock()) [[unlikely]]
      contend();
  }
  void unlock() {
    (is_held_.load(std::memory_order_relaxed) ? is_held_ : is_inside_).store(false, std::memory_order_release);
  }

 private:
  [[gnu::noinline]] void contend() {
    spin_until([this] { return try_lock(); });
  }

  std::atomic<bool> is_enabled_, is_held_ = false, is_inside_ = false;
};

}  // namespace weft
