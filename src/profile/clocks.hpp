// The clocks that a profile reads. A rank and another process of its host get the same from them.
#pragma once

#include <chrono>
#include <fstream>

namespace weft::profile {

// The processor's own counter takes half as long to read as the system's clock.
inline std::int64_t ticks() {
#if defined(__x86_64__)
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

template <class Clock>
std::int64_t nanoseconds_on() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

struct Moment {
  static Moment now() { return {nanoseconds_on<std::chrono::steady_clock>(), ticks()}; }

  // In nanoseconds.
  double tick_length_since(Moment earlier) const {
    return static_cast<double>(time - earlier.time + 1) / static_cast<double>(tick - earlier.tick + 1);
  }

  std::int64_t time = 0, tick = 0;
};

inline std::int64_t scaled(std::int64_t time, double factor) {
  return static_cast<std::int64_t>(static_cast<double>(time) * factor);
}

// The scheduler's account of a process's main thread, in nanoseconds. It is zero where the kernel keeps none.
struct Schedule {
  // `process` is its folder in /proc.
  static Schedule of(const std::string& process) {
    Schedule schedule;
    std::ifstream(process + "/schedstat") >> schedule.cpu >> schedule.run_delay;
    return schedule;
  }

  std::int64_t cpu = 0, run_delay = 0;
};

}  // namespace weft::profile
