// What a wait does while there is nothing to do: it spins, yields, sleeps, and at last says what it is waiting for.
#include "messaging/engine.hpp"

namespace weft::messaging {

class Engine::BackOff {
 public:
  BackOff(Engine& engine, const diagnosis::Explain& explain) : engine_(engine), explain_(explain) {
    if (!engine.is_profiled_) return;
    idleness_.emplace();
    spins_left_ = engine.node_.is_oversubscribed() ? 0 : engine.spin_limit();
  }
  BackOff(const BackOff&) = delete;
  ~BackOff() {
    if (ticket_) --engine_.node_.sleepers();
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
  using Clock = std::chrono::steady_clock;
  using Microseconds = std::chrono::microseconds;
  static constexpr Microseconds yield_time{5000}, nap{50}, first_sleep{1000}, beat_time{250'000};
  static constexpr int spins_per_look = 16;

  bool pause() {
    if (spins_left_ > 0) {
      --spins_left_;
      relax_cpu();
      return true;
    }
    const Clock::time_point now = Clock::now();
    if (began_ == Clock::time_point()) began_ = last_beat_ = now;
    if (ticket_) return sleep(*ticket_, now);
    if (now < began_ + yield_time) {
      if (engine_.node_.is_oversubscribed() && !engine_.is_threaded() && !engine_.node_.has_sleepers())
        engine_.balancer_.rebalance(now);
      sched_yield();
    } else {
      ++engine_.node_.sleepers();
      ticket_ = engine_.doorbell_.arm();
    }
    return true;
  }

  bool sleep(std::uint32_t ticket, Clock::time_point now) {
    if (engine_.relieve_starved_senders(explain_)) return false;
    if (now >= last_beat_ + beat_time) {
      last_beat_ = now;
      beat();
    }
    // Where CPUs are short, frequent looks would only keep the peer from running.
    const bool naps = engine_.transports_.is_busy() && !engine_.node_.is_oversubscribed();
    if (engine_.doorbell_.sleep(ticket, naps ? nap : sleep_)) return false;
    engine_.check_launcher();
    // Nobody rings when a full channel has room again, or when the network has something.
    sleep_ =
        engine_.transports_.has_endpoints() || engine_.has_backlog() ? first_sleep : std::min(2 * sleep_, beat_time);
    return true;
  }

  void beat() {
    if (!sleeper_) {
      diagnosis::Needs needs;
      explain_(needs);
      sleeper_.emplace(engine_.notice_, needs, [this](const diagnosis::Need& need) { return find_near_miss(need); });
    }
    // A thread of the library may be in the middle of some long work, of which nothing shows until it is done.
    for (Track* track : engine_.tracks_) {
      if (!track) continue;
      const std::lock_guard lock(track->activities_lock);
      track->lane.wait_until_unlocked();
    }
    const transport::FrameCounts frames = engine_.transports_.count_frames();
    sleeper_->beat({frames.sent, frames.received, engine_.transports_.is_busy() || engine_.has_backlog(),
                    engine_.has_met_other_jobs(), engine_.is_threaded()});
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
  const diagnosis::Explain& explain_;
  int spins_left_ = 0;
  Clock::time_point began_, last_beat_;
  Microseconds sleep_ = first_sleep;
  std::optional<std::uint32_t> ticket_;
  std::optional<profile::Idleness> idleness_;
  std::optional<diagnosis::Notice::Sleeper> sleeper_;
};

bool Engine::back_off_until(Context context, const std::function<bool()>& done, const diagnosis::Explain& explain) {
  for (BackOff back_off(*this, explain); back_off.step();) {
    if (done()) return true;
    if (progress(context)) break;
  }
  return false;
}

}  // namespace weft::messaging
