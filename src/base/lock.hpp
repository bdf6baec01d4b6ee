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

class Lock {
 public:
  explicit Lock(bool enabled) : enabled_(enabled) {}

  bool try_lock() {
    return !enabled_ || (!held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire));
  }
  void lock() {
    // The holder may be waiting for this very core.
    for (int attempts = 0; !try_lock(); ++attempts) attempts < 100 ? relax_cpu() : static_cast<void>(sched_yield());
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  const bool enabled_;
  std::atomic<bool> held_ = false;
};

}  // namespace weft
