#include "messaging/progress_thread.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/signals.hpp"
#include "messaging/engine.hpp"

namespace weft::messaging {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using transport::Readiness;

constexpr std::chrono::microseconds regular_look = 100ms, shortest_pause = 250us, longest_pause = 16ms;
constexpr int most_idle_wakes = 256;

thread_local bool is_progress_thread = false;

// From Linux 6.12, a thread that wakes displaces one that is computing at once only if its time slice is the shorter.
void shorten_time_slice() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.runtime = std::chrono::nanoseconds(500us).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

ProgressThread::ProgressThread(Engine& engine)
    : engine_(engine),
      transports_(engine.transports()),
      doorbell_(engine.node().local_rank(engine.node().self()).doorbell),
      socket_(doorbell_.open_socket()) {
  for (const int descriptor : {socket_.number(), timer_.descriptor(), alarm_.descriptor()}) events_.add(descriptor);
  CPU_ZERO(&own_cpus_);
  sched_getaffinity(0, sizeof own_cpus_, &own_cpus_);
  set_timer();
  thread_ = start_thread([this] {
    is_progress_thread = true;
    shorten_time_slice();
    doorbell_.progress_thread = static_cast<pid_t>(syscall(SYS_gettid));
    try {
      for (Causes causes = sleep(); !is_ending_; causes = sleep()) attend(causes);
    } catch (const std::exception& error) {
      engine_.end_job(error);
    }
    doorbell_.progress_thread = 0;
  });
}

ProgressThread::~ProgressThread() {
  is_ending_ = true;
  alarm_.set(1ns);
  thread_.join();
  set_on_call(false);
}

bool ProgressThread::is_current() { return is_progress_thread; }

void ProgressThread::serve_alone() {
  is_alone_ = true;
  alarm_.set(50us);
}

void ProgressThread::set_alarm(Microseconds delay) {
  if (!is_alarm_set_.load(std::memory_order_relaxed) && !is_alarm_set_.exchange(true)) alarm_.set(delay);
}

void ProgressThread::add_errand(std::function<bool()> step) {
  const std::lock_guard lock(mutex_);
  errands_.push_back(std::move(step));
  if (errand_count_++ == 0) timer_.set(1ns);
}

bool ProgressThread::run_errand() {
  std::unique_lock lock(mutex_);
  if (errands_.empty()) return false;
  const std::function<bool()>& step = errands_.front();
  lock.unlock();
  go_home();
  const bool goes_on = step();
  engine_.wake();
  lock.lock();
  if (goes_on) return true;
  errands_.pop_front();
  return --errand_count_ > 0;
}

ProgressThread::Causes ProgressThread::sleep() {
  std::vector<int> ready;
  while (ready.empty() && !is_ending_) ready = events_.ready(run_errand() ? 0 : -1);
  Causes causes;
  for (const int descriptor : ready) {
    if (descriptor == socket_.number()) {
      causes.summons = recv(descriptor, nullptr, 0, 0) == 0;
    } else if (descriptor == alarm_.descriptor()) {
      alarm_.set({});
      is_alarm_set_ = false;
      causes.alarm = true;
    } else if (descriptor != timer_.descriptor()) {
      causes.network = true;
    }
  }
  return causes;
}

void ProgressThread::attend(Causes causes) {
  transports_.check_peers();
  const bool has_sleeper = doorbell_.is_armed(), has_polled = engine_.has_program_polled();
  if (engine_.open_lanes_with_events() || causes.network) engine_.wake();
  if (causes.alarm) hold_ = has_polled ? std::min(2 * hold_.load(), longest_hold) : shortest_hold;

  std::unique_lock lock(mutex_);
  is_standing_back_ = false;
  // A wait that ends now either is seen to have ended, or finds under the mutex that it can have the network watched.
  const bool is_attended = engine_.is_attended();
  const bool is_wanted = causes.summons || is_alone_ || !has_polled || (causes.alarm && transports_.is_busy()) ||
                         (!causes.network && (is_on_call_ || engine_.has_far_work()));
  // A descriptor may stay readable with nothing to show for it.
  const bool is_futile =
      causes.network && !causes.summons && !has_polled && !is_attended && ++idle_wakes_ > most_idle_wakes;
  if (is_wanted && !is_attended && !is_futile) {
    unwatch();
    set_on_call(false);
    lock.unlock();
    return serve();
  }
  if (causes.summons) {
    doorbell_.expect_summons();
    engine_.wake();
  }
  if (causes.network) {
    unwatch();
    is_standing_back_ = !(has_sleeper && is_attended);
    pause_ = Clock::now() - watched_since_ > pause_ ? shortest_pause : std::min(2 * pause_, longest_pause);
  }
  set_timer();
  if (!is_on_call_) go_home();
}

// From the CPU that a waiting rank has lent it.
void ProgressThread::go_home() const { sched_setaffinity(0, sizeof own_cpus_, &own_cpus_); }

void ProgressThread::serve() {
  const Engine::Visit visit(engine_);
  while (linger() || !stand_by()) continue;
}

// Returns whether it has done anything.
bool ProgressThread::linger() {
  constexpr Microseconds patience(50);
  const Clock::time_point began = Clock::now();
  while (!engine_.is_attended() && !is_ending_) {
    engine_.open_lanes_with_events();
    if (engine_.serve_all()) {
      const std::lock_guard lock(mutex_);
      last_work_ = Clock::now();
      idle_wakes_ = 0;
      return true;
    }
    // The next step of a transfer comes sooner than this thread would get its CPU back.
    if (!engine_.look_for_far_work() || began - last_work_ > patience || Clock::now() > began + patience) break;
  }
  return false;
}

// Returns false if there is more to do after all.
bool ProgressThread::stand_by() {
  doorbell_.expect_summons();
  std::unique_lock lock(mutex_);
  const bool is_left_alone = !engine_.is_attended() && !is_ending_;
  set_on_call(is_left_alone && engine_.has_shared_work());
  if (is_left_alone && transports_.has_endpoints() && watch() == Readiness::has_work) is_blind_ = true;
  set_timer();
  const bool is_on_call = is_on_call_;
  lock.unlock();
  if (is_left_alone && engine_.serve_all()) {
    lock.lock();
    unwatch();
    set_on_call(false);
    return false;
  }
  if (is_on_call)
    engine_.summon_peers();
  else
    go_home();
  return true;
}

void ProgressThread::stand_down() {
  const std::lock_guard lock(mutex_);
  set_on_call(false);
  // Another thread may be asleep. And a window is open all the time, so it is cheaper to let the thread stand back.
  if (doorbell_.is_armed() && engine_.is_threaded()) return;
  if (!engine_.has_far_windows()) unwatch();
  if (is_parked_ && watched_.empty()) set_timer();
  is_standing_by_ = false;
}

bool ProgressThread::take_over() {
  const std::lock_guard lock(mutex_);
  if (is_standing_back_ || !watched_.empty()) return true;
  const Readiness readiness = watch();
  if (readiness == Readiness::unknown) ask_for_poll();
  engine_.has_program_polled();
  return readiness != Readiness::has_work;
}

Readiness ProgressThread::wake_sleepers_by_network() {
  const std::lock_guard lock(mutex_);
  return watch();
}

Readiness ProgressThread::watch() {
  std::vector<int> descriptors;
  const Readiness readiness = transports_.prepare_to_sleep(descriptors);
  is_blind_ = readiness == Readiness::unknown;
  if (readiness == Readiness::has_work) return readiness;
  for (const int descriptor : descriptors) events_.watch_once(descriptor);
  watched_ = std::move(descriptors);
  watched_since_ = Clock::now();
  is_standing_by_ = true;
  return readiness;
}

void ProgressThread::unwatch() {
  for (const int descriptor : std::exchange(watched_, {})) events_.pause(descriptor);
  is_blind_ = false;
}

void ProgressThread::set_on_call(bool is_on_call) {
  if (std::exchange(is_on_call_, is_on_call) != is_on_call) engine_.node().sleepers() += is_on_call ? 1 : -1;
  doorbell_.set_on_call(is_on_call);
  if (is_on_call) is_standing_by_ = true;
}

void ProgressThread::set_timer() {
  Microseconds delay = is_on_call_ || transports_.has_endpoints() ? regular_look : 0us;
  const bool is_busy = is_alone_ || engine_.has_far_work() || transports_.is_busy();
  is_parked_ = !is_on_call_ && !is_blind_ && !watched_.empty() && !transports_.is_busy() && !engine_.has_backlog();
  if (is_standing_back_)
    delay = pause_;
  else if (is_parked_)
    delay = transports_.check_period();
  else if (is_busy && (is_blind_ || !watched_.empty()) && !engine_.is_attended())
    delay = std::clamp(duration_cast<Microseconds>(Clock::now() - last_work_) / 8, 50us, longest_pause);
  timer_.set(delay);
}

}  // namespace weft::messaging
