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
    : lane(engine.transports_, engine.failures_, number, engine.are_locks_enabled_, engine.is_profiled_),
      activities_lock(engine.are_locks_enabled_) {}

Engine::Engine(bootstrap::Launcher& launcher, bool is_threaded, bool is_profiled, Fatal fatal)
    : launcher_(launcher),
      is_threaded_(is_threaded),
      is_profiled_(is_profiled),
      fatal_(std::move(fatal)),
      transports_(launcher,
                  [this] {
                    if (ProgressThread* const thread = progress_thread_) thread->ask_for_poll();
                  }),
      node_(transports_.node()),
      doorbell_(node_.local_rank(node_.self()).doorbell),
      notice_(launcher.identity(), node_.job()),
      failures_(launcher.failure_log()),
      keeps_locks_enabled_(is_threaded),
      are_locks_enabled_(is_threaded) {
  // Before a provider or the program starts threads.
  if (!is_threaded) Lock::is_quick_to_enable();
  untimed_spins_ = is_profiled_ ? 0 : spin_limit();
}

void Engine::open_network(std::unique_ptr<transport::Network> given) {
  transports_.open_network(std::move(given));
  if (!transports_.has_network()) return;
  // Whichever lanes are in use, this one polls the endpoint that they share.
  open_lane({});
  if (transports_.simulation())
    untimed_spins_ = 0;
  else
    start_serving_endpoints();
}

bool Engine::is_in_job(const PeerList& peers) const {
  for (int rank = 0; has_met_other_jobs() && rank < peers.size(); ++rank)
    if (!node_.placement().is_in_job(peers[rank])) return false;
  return true;
}

bool Engine::wait_a_moment_for(int descriptor, int events) {
  pollfd state{descriptor, static_cast<short>(events), 0};
  const int moment = progress_all() ? 0 : moment_.load();
  const bool has_come = ::poll(&state, 1, moment) > 0;
  moment_ = has_come ? 1 : std::clamp(2 * moment, 1, 64);
  if (!has_come) check_launcher();
  return has_come;
}

void Engine::check_launcher() const {
  if (launcher_.has_died()) fatal_(Error(ErrorClass::other, "the launcher has gone away"));
}

// A last packet may still be in the provider, so the endpoint stays open and served until every rank is here.
void Engine::shut_down() {
  if (transports_.has_network()) {
    transports_.wind_down();
    progress_thread()->serve_alone();
    launcher_.fence_survivors();
  }
  // What the lanes' open operations point to is about to go.
  {
    const std::lock_guard lock(thread_mutex_);
    has_shut_down_ = true;
  }
  progress_thread_ = nullptr;
  owned_progress_thread_.reset();
}

Context Engine::new_context() {
  // The ranks' numbers are interleaved, from a random place for each job.
  const std::uint64_t count = contexts_made_++;
  return Context::make(node_.job() + count * node_.placement().size() + self(),
                       is_threaded_ ? (count + self() + 1) % service_lane : 0);
}

void Engine::allow_threads() {
  keep_locks_enabled();
  is_threaded_ = true;
}

Lane& Engine::open_lane(Context context) {
  const int number = context.lane();
  const std::lock_guard lock(mutex_);
  if (!tracks_[number]) {
    Track& opened = *owned_tracks_.emplace_back(std::make_unique<Track>(*this, number));
    for (const int peer : failures_.peers()) opened.lane.lose(peer);
    tracks_[number] = &opened;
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

// A program may wait by testing in a loop.
void Engine::help_poller(unsigned idle_polls) {
  attend_to_failures();
  if (idle_polls % 1024 == 0) relieve_starved_senders([](diagnosis::Needs&) {});
  const Clock::time_point now = Clock::now();
  if (now < next_pollers_look_.load(std::memory_order_relaxed)) return;
  const bool has_called = summon_peers();
  next_pollers_look_ = now + std::chrono::microseconds(has_called ? 0 : 100);
  if (has_called) sched_yield();
}

void Engine::add(Activity& activity, Context context) {
  Track& to = track(context.lane());
  const std::lock_guard lock(to.activities_lock);
  if (activity.advance() == Activity::Outcome::finished) return;
  to.activities.push_back(&activity);
  to.has_activities = true;
  if (activity.is_shared_work()) to.lane.sign().has_shared_work.store(true, std::memory_order_relaxed);
}

bool Engine::advance_activities(Track& track) {
  const std::unique_lock lock(track.activities_lock, std::try_to_lock);
  if (!lock) return false;
  bool advanced = false, has_shared_work = false;
  std::erase_if(track.activities, [&](Activity* activity) {
    const Activity::Outcome outcome = activity->advance();
    advanced |= outcome != Activity::Outcome::blocked;
    if (outcome == Activity::Outcome::finished) return true;
    has_shared_work = has_shared_work || activity->is_shared_work();
    return false;
  });
  if (std::atomic<bool>& shown = track.lane.sign().has_shared_work; shown != has_shared_work)
    shown.store(has_shared_work, std::memory_order_relaxed);
  track.has_activities.store(!track.activities.empty(), std::memory_order_relaxed);
  return advanced;
}

bool Engine::progress(Track& track) try {
  bool advanced = track.lane.progress();
  if (advanced && track.lane.has_mail()) [[unlikely]]
    serve_recovery();
  if (track.has_activities.load(std::memory_order_relaxed)) advanced |= advance_activities(track);
  // What was completed may be what another thread sleeps for.
  if (advanced && is_threaded() && doorbell_.is_armed()) doorbell_.ring();
  return advanced;
} catch (const std::exception& error) {
  fatal_(error);
  return false;
}

bool Engine::serve(Context context) {
  const bool advanced = progress(track(context.lane()));
  if (advanced && doorbell_.is_armed()) doorbell_.ring();
  return advanced;
}

void Engine::catch_up() {
  for (int round = 0; round < 100 && progress_all(); ++round) has_caught_up_.store(true, std::memory_order_relaxed);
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
