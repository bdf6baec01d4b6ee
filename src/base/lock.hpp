// A spin lock that costs nothing until a process has several threads inside the library.
#pragma once

#include <sched.h>

#include <atomic>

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

class Lock {
 public:
  explicit Lock(bool enabled) : enabled_(enabled) {}

  // A lock that is not enabled must have no other user during this call.
  void enable() {
    if (!enabled_) enabled_ = true;
  }

  bool try_lock() {
    return !enabled_ || (!held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire));
  }
  void lock() {
    if (enabled_ && held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      contend();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void contend() {
    spin_until([this] { return try_lock(); });
  }

  bool enabled_;
  std::atomic<bool> held_ = false;
};

}  // namespace weft
