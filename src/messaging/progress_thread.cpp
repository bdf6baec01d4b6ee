#include "messaging/progress_thread.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include "base/error.hpp"
#include "base/signals.hpp"

namespace weft::messaging {

ProgressThread::ProgressThread(std::function<std::chrono::milliseconds(bool)> serve)
    : alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  if (!alarm_.is_open()) fail_with_errno("make a timer");
  thread_ = start_thread([this, serve = std::move(serve)] {
    for (bool is_alarmed = false; !is_ending_;) is_alarmed = pause(serve(is_alarmed));
  });
}

ProgressThread::~ProgressThread() {
  is_ending_ = true;
  set_alarm(std::chrono::microseconds(1));
  thread_.join();
}

void ProgressThread::set_alarm(std::chrono::microseconds delay) {
  const itimerspec once{{}, {0, std::chrono::nanoseconds(delay).count()}};
  if (!is_alarm_set_.exchange(true)) timerfd_settime(alarm_.number(), 0, &once, nullptr);
}

bool ProgressThread::pause(std::chrono::milliseconds length) {
  pollfd ringing{alarm_.number(), POLLIN, 0};
  std::uint64_t times = 0;
  if (poll(&ringing, 1, static_cast<int>(length.count())) <= 0 || read(alarm_.number(), &times, sizeof times) <= 0)
    return false;
  is_alarm_set_ = false;
  return true;
}

}  // namespace weft::messaging
