// One round of waiting: say what to wait for, then wait.
#pragma once

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <functional>
#include <vector>

#include "base/error.hpp"

namespace weft::tools {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

class Poller {
 public:
  // Whether `time` has come. If not, the wait ends no later than then.
  bool is_due(Time time) {
    if (time > now_) deadline_ = std::min(deadline_, time);
    return time <= now_;
  }
  // The wait ends no later than `time`, even if that has come.
  void wake_by(Time time) { deadline_ = std::min(deadline_, std::max(time, now_)); }
  Time now() const { return now_; }

  void watch(int descriptor, short events, std::function<void()> when_ready) {
    descriptors_.push_back({descriptor, events, 0});
    handlers_.push_back(std::move(when_ready));
  }

  void wait() {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - now_).count();
    if (poll(descriptors_.data(), descriptors_.size(), static_cast<int>(milliseconds)) < 0 && errno != EINTR)
      fail_with_errno("wait for the ranks");
    for (size_t i = 0; i < descriptors_.size(); ++i)
      if (descriptors_[i].revents) handlers_[i]();
  }

 private:
  Time now_ = Clock::now();
  Time deadline_ = now_ + std::chrono::hours(1);
  std::vector<pollfd> descriptors_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace weft::tools
