// What the engine does so that work goes on while the program is outside the library.
#include <algorithm>

#include "messaging/engine.hpp"

namespace weft::messaging {

// The thread costs a process the C library's shortcuts for a single thread, so it starts only when it could be of use.
ProgressThread* Engine::progress_thread() {
  if (ProgressThread* const running = progress_thread_) return running;
  if (transports_.simulation()) return nullptr;
  const std::lock_guard lock(thread_mutex_);
  if (progress_thread_ || has_shut_down_ || (std::exchange(has_tried_thread_, true) && !transports_.has_endpoints()))
    return progress_thread_;
  try {
    if (!Lock::is_quick_to_enable()) keep_locks_enabled();
    progress_thread_ = &owned_progress_thread_.emplace(*this);
  } catch (const std::exception&) {
    // At a limit on threads or descriptors, work on a node still moves in the program's own calls.
    if (transports_.has_endpoints()) throw;
  }
  return progress_thread_;
}

void Engine::start_serving_endpoints() {
  progress_thread()->ask_for_late_poll();
  if (!is_profiled_) untimed_spins_ = spins_with_endpoints;
}

void Engine::prepare_for_absence() noexcept try {
  constexpr int most_tries = 3;
  ProgressThread* const thread = progress_thread();
  if (!thread || !transports_.has_endpoints() || ProgressThread::is_current()) return;
  for (int tries = 1; look_for_far_work() && !thread->take_over(); ++tries) {
    if (tries == most_tries) return thread->ask_for_poll();
    progress_all();
  }
  // Work may also come from this node, and a rank on another can summon nobody here.
  if (any_lane([&](Lane& lane) {
        return lane.sign().has_shared_work &&
               (lane.number() == service_lane || (node_.is_connected() && node_.size() > 1));
      }))
    thread->ask_for_late_poll();
} catch (const std::exception& error) {
  fatal_(error);
}

bool Engine::look_for_far_work() {
  const bool has_any =
      transports_.has_endpoints() &&
      (has_far_windows() || any_lane([](Lane& lane) { return lane.sign().has_shared_work || lane.has_far_work(); }));
  if (has_far_work_.load(std::memory_order_relaxed) != has_any) has_far_work_ = has_any;
  return has_any;
}

bool Engine::is_attended() const {
  return any_lane([](Lane& lane) { return lane.sign().is_attended.load(std::memory_order_relaxed); });
}

bool Engine::has_shared_work() const {
  return any_lane([](Lane& lane) { return lane.sign().has_shared_work || lane.has_backlog(); });
}

// A message may come before its communicator, and the bytes of a push hold up their socket until a lane takes them.
bool Engine::open_lanes_with_events() {
  const unsigned with_events = transports_.lanes_with_events();
  for (unsigned lanes = with_events & ~open_lanes_; lanes != 0; lanes &= lanes - 1)
    open_lane(Context().on_lane(std::countr_zero(lanes)));
  return with_events != 0;
}

bool Engine::serve_all() {
  const bool advanced = progress_all() || attend_to_failures();
  if (advanced && doorbell_.is_armed()) doorbell_.ring();
  return advanced;
}

bool Engine::summon_peers() {
  Summons summons(node_);
  any_lane([&](Lane& lane) {
    lane.summon_peers(summons);
    return false;
  });
  return summons.has_called();
}

Engine::Visit::Visit(Engine& engine) : engine_(engine) {
  const std::lock_guard lock(engine.switch_mutex_);
  if (!engine.keeps_locks_enabled_) Lock::enable(engine.locks_from_now_on(true));
}

Engine::Visit::~Visit() {
  const std::lock_guard lock(engine_.switch_mutex_);
  if (!engine_.keeps_locks_enabled_) std::ranges::for_each(engine_.locks_from_now_on(false), &Lock::disable);
}

void Engine::keep_locks_enabled() {
  const std::lock_guard lock(switch_mutex_);
  keeps_locks_enabled_ = true;
  Lock::enable(locks_from_now_on(true));
}

// A thread that is inside a lane may open another, so `mutex_` is not held while that thread is waited for.
std::vector<Lock*> Engine::locks_from_now_on(bool are_enabled) {
  const std::lock_guard lock(mutex_);
  are_locks_enabled_ = are_enabled;
  std::vector<Lock*> locks;
  for (const auto& track : owned_tracks_) locks.insert(locks.end(), {&track->lane.lock(), &track->activities_lock});
  return locks;
}

}  // namespace weft::messaging
