#include "messaging/engine.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace weft::messaging {
namespace {

using namespace std::chrono_literals;

constexpr auto yield_time = 5ms;
constexpr std::chrono::microseconds first_sleep = 1ms, longest_sleep = 1s;

// Looking at another thread's lane takes its cache lines away, so it is done seldom, and more seldom while busy.
constexpr int most_neglect = 1024, neglect_when_idle = 64;

}  // namespace

Engine::Track::Track(Engine& engine, int number)
    : lane(engine.node_, engine.kernel_, number, engine.is_threaded_), activities_lock(engine.is_threaded_) {}

Engine::Engine(bootstrap::Launcher& launcher, bool is_threaded, Fatal fatal)
    : launcher_(launcher),
      is_threaded_(is_threaded),
      fatal_(std::move(fatal)),
      node_(launcher),
      kernel_(node_),
      doorbell_(node_.resident(node_.self()).doorbell) {}

Context Engine::new_context() {
  // The first counts belong to the predefined communicators.
  const std::uint64_t count = 2 + contexts_made_++;
  return Context::make(self(), count, is_threaded_ ? (count + self()) % transport::lane_count : 0);
}

Lane& Engine::open_lane(Context context) {
  const int number = context.lane();
  const std::lock_guard lock(mutex_);
  if (!tracks_[number]) {
    tracks_[number] = owned_tracks_.emplace_back(std::make_unique<Track>(*this, number)).get();
    open_lanes_ |= 1U << number;
  }
  return track(number).lane;
}

void Engine::add(Activity& activity, Context context) {
  Track& to = track(context.lane());
  const std::lock_guard lock(to.activities_lock);
  if (activity.advance() == Activity::Outcome::finished) return;
  to.activities.push_back(&activity);
  to.has_activities = true;
}

bool Engine::advance_activities(Track& track) {
  const std::unique_lock lock(track.activities_lock, std::try_to_lock);
  if (!lock) return false;
  bool advanced = false;
  std::erase_if(track.activities, [&](Activity* activity) {
    const Activity::Outcome outcome = activity->advance();
    advanced |= outcome != Activity::Outcome::blocked;
    return outcome == Activity::Outcome::finished;
  });
  track.has_activities.store(!track.activities.empty(), std::memory_order_relaxed);
  return advanced;
}

bool Engine::progress(Track& track) try {
  bool advanced = track.lane.progress();
  if (track.has_activities.load(std::memory_order_relaxed)) advanced |= advance_activities(track);
  // What was completed may be what another thread sleeps for.
  if (advanced && is_threaded_) doorbell_.ring();
  return advanced;
} catch (const std::exception& error) {
  fatal_(error);
  return false;
}

bool Engine::progress_all() {
  bool advanced = false;
  for (unsigned lanes = open_lanes_; lanes != 0; lanes &= lanes - 1)
    advanced |= progress(track(std::countr_zero(lanes)));
  return advanced;
}

bool Engine::progress(Context context) {
  Track& own = track(context.lane());
  const bool advanced = progress(own);
  if (std::has_single_bit(open_lanes_.load(std::memory_order_relaxed))) return advanced;
  const int neglect = own.neglect.load(std::memory_order_relaxed) + (advanced ? 1 : neglect_when_idle);
  const bool is_due = neglect >= most_neglect || (!advanced && node_.is_crowded());
  own.neglect.store(is_due ? 0 : neglect, std::memory_order_relaxed);
  return (is_due && progress_all()) || advanced;
}

// Each call takes one step, so that the caller looks at its condition between arming the doorbell and sleeping.
void Engine::rest(Patience& patience) {
  patience.spins = spin_limit;
  const auto now = std::chrono::steady_clock::now();
  if (patience.yield_until == std::chrono::steady_clock::time_point()) patience.yield_until = now + yield_time;
  if (now < patience.yield_until) {
    sched_yield();
  } else if (!patience.ticket) {
    patience.ticket = doorbell_.arm();
    patience.sleep = first_sleep;
  } else if (progress_all() || doorbell_.sleep(*patience.ticket, patience.sleep)) {
    patience = {};
  } else {
    if (launcher_.has_died()) fatal_(Error(ErrorClass::other, "the launcher has gone away"));
    // Nobody rings when a full channel has room again.
    const bool has_backlog = std::any_of(tracks_.begin(), tracks_.end(),
                                         [](const Track* track) { return track && track->lane.has_backlog(); });
    patience.sleep = has_backlog ? first_sleep : std::min(2 * patience.sleep, longest_sleep);
  }
}

}  // namespace weft::messaging
