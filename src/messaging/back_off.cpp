// What a wait does while there is nothing to do: it spins, yields, sleeps, and at last says what it is waiting for.
#include "messaging/engine.hpp"

namespace weft::messaging {

using namespace std::chrono_literals;

class Engine::BackOff {
 public:
  // `lends_cpu` says that a progress thread of another rank is working for this wait.
  BackOff(Engine& engine, Context context, const diagnosis::Explain& explain, int spins, bool& lends_cpu)
      : engine_(engine),
        sign_(engine.track(context.lane()).lane.sign()),
        explain_(explain),
        is_oversubscribed_(engine.node_.is_oversubscribed()),
        lends_cpu_(lends_cpu),
        spins_left_(is_oversubscribed_ || lends_cpu ? 0 : spins) {
    if (engine.is_profiled_) idleness_.emplace();
  }
  BackOff(const BackOff&) = delete;
  ~BackOff() {
    if (!ticket_) return;
    --engine_.node_.sleepers();
    engine_.stand_down();
  }

  // Each call takes one step, so that the caller looks at its condition between arming the doorbell and sleeping.
  // Returns false if something has happened.
  bool step() {
    if (ticket_ && engine_.progress_all()) return false;
    if (idleness_ && spins_left_ % spins_per_look == 0) idleness_->find_cause(explain_);
    const bool is_undisturbed = pause();
    if (idleness_) idleness_->count_until_now();
    return is_undisturbed;
  }

 private:
  using Microseconds = std::chrono::microseconds;
  static constexpr Microseconds first_sleep = 1ms, beat_time = 250ms;
  static constexpr int spins_per_look = 16;

  bool pause() {
    if (spins_left_ > 0) {
      --spins_left_;
      relax_cpu();
      return true;
    }
    if (engine_.attend_to_failures()) return false;
    const Clock::time_point now = Clock::now();
    if (began_ == Clock::time_point()) {
      began_ = last_beat_ = now;
      next_look_ = now + patience();
      next_relief_ = now + 5ms;
    }
    // Another thread's wait on the lane may have ended.
    if (!sign_.is_attended.load(std::memory_order_relaxed)) sign_.is_attended = true;
    if (now >= next_look_ || ticket_) {
      lends_cpu_ |= engine_.summon_peers();
      next_look_ = now + patience() + (now - began_) / 16;
    }
    if (now >= next_relief_) {
      if (engine_.relieve_starved_senders(explain_)) return false;
      next_relief_ = now + 1ms;
    }
    if (std::exchange(has_rung_, false)) {
      ticket_ = engine_.doorbell_.arm();
    } else if (ticket_) {
      sleep(now);
    } else if (now < began_ + time_awake(now)) {
      yield(now);
    } else {
      ++engine_.node_.sleepers();
      ticket_ = engine_.doorbell_.arm();
    }
    return true;
  }

  // A peer that is about to come by itself does the work sooner than its progress thread would.
  Microseconds patience() const { return lends_cpu_ ? 0us : is_oversubscribed_ ? 300us : 30us; }

  // Waking takes about a two-thousandth of the longest of these.
  Microseconds time_awake(Clock::time_point now) const {
    if (is_oversubscribed_) return 5ms;
    return now < engine_.competition_.lasts_until() ? 50us : 120ms;
  }

  void yield(Clock::time_point now) {
    if (is_oversubscribed_) {
      if (!engine_.is_threaded() && !engine_.node_.has_sleepers()) engine_.balancer_.rebalance(now);
      sched_yield();
    } else if (lends_cpu_) {
      sched_yield();
    } else if (now >= engine_.competition_.lasts_until()) {
      sched_yield();
      engine_.competition_.note_yield(now, Clock::now());
      spins_left_ = engine_.spin_limit() / 8;
    }
  }

  void sleep(Clock::time_point now) {
    if (now >= last_beat_ + beat_time) {
      last_beat_ = now;
      beat();
    }
    // No bell rings for a failure.
    const Microseconds limit =
        std::min({sleep_, limit_for_network(now), engine_.failures_.are_tolerated() ? 16ms : beat_time});
    if (engine_.doorbell_.sleep(*ticket_, limit)) {
      ++rings_;
      has_rung_ = true;
      sleep_ = first_sleep;
      return;
    }
    rings_ = 0;
    if (limit >= first_sleep) engine_.check_launcher();
    sleep_ = std::min(2 * sleep_, beat_time);
  }

  // Where the network cannot be trusted to ring, a sleep lasts a small share of the wait so far. That is so if it has
  // no descriptor, or one that keeps ringing for nothing, if a send waits to be tried again or a GPU is at work, and if
  // another thread's poll may take the event away.
  Microseconds limit_for_network(Clock::time_point now) {
    constexpr int most_idle_rings = 4;
    transport::Transports& transports = engine_.transports_;
    if (!transports.has_endpoints() && !engine_.has_backlog()) return beat_time;
    engine_.open_lanes_with_events();
    ProgressThread* const thread = engine_.progress_thread_;
    if (thread && rings_ < most_idle_rings && thread->wake_sleepers_by_network() == transport::Readiness::will_wake &&
        !transports.is_busy() && !engine_.has_backlog() && !engine_.is_threaded())
      return beat_time;
    return std::clamp<Microseconds>(duration_cast<Microseconds>(now - began_) / 64, is_oversubscribed_ ? 1ms : 50us,
                                    32ms);
  }

  void beat() {
    diagnosis::Needs needs;
    explain_(needs);
    // A collective may have heard from one member, and now be waiting for the next.
    const std::pair gist(needs.count, needs.count > 0 ? needs.first()[0].peer : any);
    if (std::exchange(gist_, gist) != gist || !sleeper_)
      sleeper_.emplace(engine_.notice_, needs, [this](const diagnosis::Need& need) { return find_near_miss(need); });
    // The progress thread may be in the middle of some long work, of which nothing shows until it is done.
    for (Track* track : engine_.tracks_) {
      if (!track) continue;
      const std::lock_guard lock(track->activities_lock);
      track->lane.wait_until_unlocked();
    }
    const ProgressThread* const thread = engine_.progress_thread_;
    const bool is_busy = engine_.transports_.is_busy() || engine_.has_backlog() || (thread && thread->has_errands()) ||
                         engine_.has_caught_up_.exchange(false);
    const transport::FrameCounts frames = engine_.transports_.count_frames();
    sleeper_->beat({frames.sent, frames.received, is_busy, engine_.has_met_other_jobs(), engine_.is_threaded()});
  }

  // A message that would do but for its tag, its communicator or its source, in that order of likelihood.
  std::optional<diagnosis::Stray> find_near_miss(const diagnosis::Need& need) const {
    enum Difference { tag = 1, context = 2, source = 4, too_great };
    std::optional<diagnosis::Stray> nearest;
    unsigned least = too_great;
    const auto consider = [&](int peer, const Probed& message) {
      const Envelope envelope = message.envelope;
      const unsigned difference = (need.tag != any && need.tag != envelope.tag() ? tag : 0) |
                                  (need.context != envelope.context ? context : 0) |
                                  (need.peer != any && need.peer != peer ? source : 0);
      if (Context{envelope.context}.traffic() != Traffic::user || !std::has_single_bit(difference) ||
          difference >= least)
        return;
      least = difference;
      nearest = {envelope.context, peer, envelope.tag(), message.size};
    };
    for (Track* track : engine_.tracks_)
      if (track && need.kind == diagnosis::Need::Kind::message) track->lane.for_each_unexpected(consider);
    return nearest;
  }

  Engine& engine_;
  transport::shm::LaneSign& sign_;
  const diagnosis::Explain& explain_;
  const bool is_oversubscribed_;
  bool& lends_cpu_;
  int spins_left_, rings_ = 0;
  bool has_rung_ = false;
  Clock::time_point began_, last_beat_, next_look_, next_relief_;
  Microseconds sleep_ = first_sleep;
  std::optional<std::uint32_t> ticket_;
  std::optional<profile::Idleness> idleness_;
  std::optional<diagnosis::Notice::Sleeper> sleeper_;
  std::pair<std::size_t, int> gist_;  // of the sleeper's needs
};

void Engine::back_off_until(Context context, const std::function<bool()>& done, const diagnosis::Explain& explain) {
  if (transport::Network* const simulation = transports_.simulation()) {
    while (!done())
      if (!progress_all()) simulation->yield();
    return;
  }
  bool lends_cpu = false;
  for (int spins = is_profiled_ ? spin_limit() : 0;; spins = spin_limit()) {
    for (BackOff back_off(*this, context, explain, spins, lends_cpu); back_off.step();) {
      if (done()) return;
      if (progress(context)) break;
    }
    do {
      if (done()) return;
    } while (progress(context));
  }
}

}  // namespace weft::messaging
