#include "messaging/engine.hpp"

#include <poll.h>

#include <algorithm>

#include "base/error.hpp"

namespace weft::messaging {
namespace {

// Looking at another thread's lane takes its cache lines away, so it is done seldom, and more seldom while busy.
constexpr unsigned most_neglect = 1024, neglect_when_idle = 64;

}  // namespace

Engine::Track::Track(Engine& engine, int number)
    : lane(engine.transports_, number, engine.is_threaded_ || engine.has_lane_locks_ || number == service_lane,
           engine.is_profiled_),
      activities_lock(engine.is_threaded_ || number == service_lane) {}

Engine::Engine(bootstrap::Launcher& launcher, bool is_threaded, bool is_profiled, Fatal fatal)
    : launcher_(launcher),
      is_threaded_(is_threaded),
      is_profiled_(is_profiled),
      fatal_(std::move(fatal)),
      transports_(launcher,
                  [this] {
                    if (progress_thread_) progress_thread_->ask_for_poll();
                  }),
      node_(transports_.node()),
      doorbell_(node_.local_rank(node_.self()).doorbell),
      notice_(launcher.identity(), node_.job()) {
  untimed_spins_ = is_profiled_ ? 0 : spin_limit();
}

void Engine::open_network() {
  transports_.open_network();
  if (!transports_.has_network()) return;
  start_progress_thread();
  // Whichever lanes are in use, this one polls the endpoint that they share.
  open_lane({});
}

void Engine::start_progress_thread() {
  const std::lock_guard lock(switch_mutex_);
  if (progress_thread_) return;
  enable_locks(false);
  progress_thread_.emplace(*this);
  if (!is_profiled_) untimed_spins_ = spins_with_endpoints;
}

bool Engine::is_in_job(const PeerList& peers) const {
  for (int rank = 0; has_met_other_jobs() && rank < peers.size(); ++rank)
    if (!node_.placement().is_in_job(peers[rank])) return false;
  return true;
}

bool Engine::wait_a_moment_for(int descriptor, int events) {
  pollfd state{descriptor, static_cast<short>(events), 0};
  if (::poll(&state, 1, progress_all() ? 0 : 1) > 0) return true;
  check_launcher();
  return false;
}

void Engine::check_launcher() const {
  if (launcher_.has_died()) fatal_(Error(ErrorClass::other, "the launcher has gone away"));
}

// A last packet may still be in the provider, so the endpoint stays open and served until every rank is here.
void Engine::shut_down_network() {
  if (transports_.has_network()) {
    transports_.wind_down();
    progress_thread_->serve_alone();
    launcher_.fence();
  }
  // What the lanes' open operations point to is about to go.
  progress_thread_.reset();
}

Context Engine::new_context() {
  // The ranks' numbers are interleaved, from a random place for each job.
  const std::uint64_t count = contexts_made_++;
  return Context::make(node_.job() + count * node_.placement().size() + self(),
                       is_threaded_ ? (count + self() + 1) % service_lane : 0);
}

void Engine::allow_threads() {
  const std::lock_guard lock(switch_mutex_);
  is_threaded_ = true;
  enable_locks(true);
}

// A thread that is inside a lane may open another, so `mutex_` is not held while that thread is waited for.
void Engine::enable_locks(bool for_activities) {
  std::vector<Lock*> locks;
  {
    const std::lock_guard lock(mutex_);
    has_lane_locks_ = true;
    for (const auto& track : owned_tracks_) {
      locks.push_back(&track->lane.lock());
      if (for_activities) locks.push_back(&track->activities_lock);
    }
  }
  Lock::enable(locks);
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

std::vector<Lane*> Engine::lanes() const {
  std::vector<Lane*> open;
  for (Track* track : tracks_)
    if (track) open.push_back(&track->lane);
  return open;
}

bool Engine::relieve_starved_senders(const diagnosis::Explain& explain) {
  if (std::ranges::none_of(tracks_, [](const Track* track) { return track && track->lane.has_starved_senders(); }))
    return false;
  diagnosis::Needs needs;
  explain(needs);
  return relief_.relieve(lanes(), needs);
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
  if (advanced && is_threaded()) doorbell_.ring();
  return advanced;
} catch (const std::exception& error) {
  fatal_(error);
  return false;
}

bool Engine::serve(Context context) {
  const bool advanced = progress(track(context.lane()));
  if (advanced) doorbell_.ring();
  return advanced;
}

bool Engine::progress_all() {
  bool advanced = false;
  for (unsigned lanes = open_lanes_; lanes != 0; lanes &= lanes - 1)
    advanced |= progress(track(std::countr_zero(lanes)));
  return advanced;
}

bool Engine::progress(Context context) {
  if (!has_polled_.load(std::memory_order_relaxed)) has_polled_ = true;
  Track& own = track(context.lane());
  const bool advanced = progress(own);
  if (open_lanes_.load(std::memory_order_relaxed) == 1U << context.lane()) return advanced;
  const unsigned neglect = own.neglect.load(std::memory_order_relaxed) + (advanced ? 1 : neglect_when_idle);
  const bool is_due = neglect >= most_neglect || (!advanced && node_.is_oversubscribed());
  own.neglect.store(is_due ? 0 : neglect, std::memory_order_relaxed);
  return (is_due && progress_all()) || advanced;
}

std::uint64_t Engine::total(Statistic statistic) {
  std::uint64_t sum = 0;
  for (Lane* lane : lanes()) sum += lane->statistics().*statistic;
  return sum;
}

bool Engine::has_backlog() const {
  return std::any_of(tracks_.begin(), tracks_.end(),
                     [](const Track* track) { return track && track->lane.has_backlog(); });
}

}  // namespace weft::messaging
