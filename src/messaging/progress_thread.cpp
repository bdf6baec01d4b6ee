#include "messaging/progress_thread.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "messaging/engine.hpp"

namespace weft::messaging {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_pause = 50ms;
// Each alarm interrupts the program, so they get rarer while it polls in time by itself.
constexpr std::chrono::microseconds shortest_hold = 200us, longest_hold = 3200us;

}  // namespace

ProgressThread::ProgressThread(Engine& engine)
    : engine_(engine), alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)), hold_(shortest_hold) {
  if (!alarm_.is_open()) fail_with_errno("make a timer");
  thread_ = start_thread([this] {
    for (Cause cause = Cause::time; !is_ending_;) cause = sleep(serve(cause));
  });
}

ProgressThread::~ProgressThread() {
  is_ending_ = true;
  set_alarm(1us);
  thread_.join();
}

void ProgressThread::serve_alone() {
  is_alone_ = true;
  set_alarm(50us);
}

ProgressThread::Pause ProgressThread::serve(Cause cause) try {
  transport::Transports& transports = engine_.transports();
  transports.check_peers();
  // A message may come before its communicator, and the bytes of a push hold up their socket until a lane takes them.
  for (unsigned lanes = transports.lanes_with_events(); lanes != 0; lanes &= lanes - 1)
    engine_.open_lane(Context().on_lane(std::countr_zero(lanes)));

  // An alarm for packets that the program has since sent by itself needs no answer.
  const bool is_needed = is_alone_ || (cause == Cause::alarm && transports.is_busy());
  const bool has_polled = engine_.has_program_polled();
  hold_ = has_polled ? std::min(2 * hold_.load(), longest_hold) : shortest_hold;
  if (has_polled && !is_needed) return {longest_pause};

  bool advanced = false;
  for (Lane* lane : engine_.lanes()) advanced |= lane->progress();
  if (advanced) {
    engine_.wake();
    return {0ms};
  }
  // A descriptor may stay readable with nothing to show for it, which must not make this thread spin.
  if (cause == Cause::descriptor) return {1ms};
  Pause pause{is_alone_ || transports.is_busy() || engine_.has_backlog() ? 1ms : longest_pause};
  if (!has_polled)
    for (Lane* lane : engine_.lanes()) lane->prepare_to_sleep(pause.descriptors);
  return pause;
} catch (const std::exception& error) {
  engine_.end_job(error);
  return {longest_pause};
}

void ProgressThread::set_alarm(std::chrono::microseconds delay) {
  const itimerspec once{{}, {0, std::chrono::nanoseconds(delay).count()}};
  if (!is_alarm_set_.exchange(true)) timerfd_settime(alarm_.number(), 0, &once, nullptr);
}

ProgressThread::Cause ProgressThread::sleep(const Pause& pause) {
  std::vector<pollfd> events{{alarm_.number(), POLLIN, 0}};
  for (const int descriptor : pause.descriptors) events.push_back({descriptor, POLLIN, 0});
  if (poll(events.data(), events.size(), static_cast<int>(pause.length.count())) <= 0) return Cause::time;
  if (std::uint64_t times = 0; read(alarm_.number(), &times, sizeof times) <= 0) return Cause::descriptor;
  is_alarm_set_ = false;
  return Cause::alarm;
}

}  // namespace weft::messaging
