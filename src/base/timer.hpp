#pragma once

#include <sys/timerfd.h>

#include <chrono>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace weft {

// A descriptor that turns readable once, after a delay, until it is set again.
class Timer {
 public:
  Timer() : timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
    if (!timer_.is_open()) fail_with_errno("make a timer");
  }

  int descriptor() const { return timer_.number(); }

  // Zero stands for never.
  void set(std::chrono::nanoseconds delay) const {
    const itimerspec once{{}, {delay.count() / std::nano::den, delay.count() % std::nano::den}};
    timerfd_settime(timer_.number(), 0, &once, nullptr);
  }

 private:
  Descriptor timer_;
};

}  // namespace weft
