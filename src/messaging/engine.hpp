// Progress and waiting. Every wait, whatever it is for, moves all of the process's traffic along.
#pragma once

#include <chrono>
#include <functional>

#include "diagnosis/notice.hpp"
#include "messaging/context.hpp"
#include "messaging/cpu_balancer.hpp"
#include "messaging/lane.hpp"
#include "messaging/peer_list.hpp"
#include "messaging/progress_thread.hpp"
#include "messaging/starvation.hpp"

namespace weft::messaging {

// Work that goes on in the background of other calls, such as a nonblocking collective.
class Activity {
 public:
  enum class Outcome { blocked, advanced, finished };

  // Never waits. After `finished` the engine forgets the activity.
  virtual Outcome advance() = 0;

 protected:
  ~Activity() = default;
};

class Engine {
 public:
  // Ends the job. It gets the failures that belong to no call, after which messages could be lost.
  using Fatal = std::function<void(const std::exception&)>;

  Engine(bootstrap::Launcher& launcher, bool is_threaded, bool is_profiled, Fatal fatal);

  transport::shm::Node& node() { return node_; }
  transport::shm::KernelCopy& kernel() { return transports_.kernel(); }
  transport::Transports& transports() { return transports_; }
  int self() const { return node_.placement().self(); }
  bool is_threaded() const { return is_threaded_.load(std::memory_order_relaxed); }
  diagnosis::Notice& notice() { return notice_; }
  // Another thread may be inside the library meanwhile.
  void allow_threads();

  // Collective over the job, before any lane is opened. Does nothing if shared memory reaches every peer.
  void open_network();
  // Collective over the job, once this rank wants nothing more. Returns when no peer needs it any longer.
  void shut_down_network();

  // Any thread may call it, more than once.
  void start_progress_thread();

  bool has_met_other_jobs() const { return transports_.links() != nullptr; }
  bool is_in_job(const PeerList& peers) const;

  // Threads are likely to use different communicators, so these get different lanes.
  Context new_context();
  Lane& open_lane(Context context);
  // Those that are open.
  std::vector<Lane*> lanes() const;
  void add(Activity& activity, Context context);

  // One round of progress, for a call that must not wait.
  void poll(Context context) {
    if (progress(context)) return;
    if (is_profiled_) profile::note_idle_poll();
    const unsigned idle_polls = idle_polls_.load(std::memory_order_relaxed) + 1;
    idle_polls_.store(idle_polls, std::memory_order_relaxed);
    if (idle_polls % 1024 == 0) [[unlikely]]
      relieve_starved_senders([](diagnosis::Needs&) {});
    if (node_.is_oversubscribed()) sched_yield();
  }

  // See Lane::try_receive. `peer` is the sender, or `any`.
  bool try_receive(Context context, int peer, Envelope pattern, const Buffer& space, Probed& received) {
    Track& own = track(context.lane());
    const unsigned neglect = own.neglect.load(std::memory_order_relaxed) + 1;
    own.neglect.store(neglect, std::memory_order_relaxed);
    // Now and then a receive goes the usual way, which moves all other traffic along.
    if (neglect % 64 == 0 || own.has_activities.load(std::memory_order_relaxed) ||
        (transports_.has_endpoints() && (peer == any || !node_.reaches(peer)))) [[unlikely]]
      return false;
    const int spins = node_.is_oversubscribed() ? 0 : untimed_spins_.load(std::memory_order_relaxed);
    return own.lane.try_receive(pattern, space, spins, received);
  }

  // For a thread that has itself done what another may be sleeping for.
  void wake() { doorbell_.ring(); }

  // Since the last call. It is for the progress thread.
  bool has_program_polled() { return has_polled_.exchange(false); }
  void end_job(const std::exception& error) const { fatal_(error); }

  // Over all lanes.
  std::uint64_t total(Statistic statistic);

  // One round of progress on one lane, by a thread of the library. Returns whether there was anything to do.
  bool serve(Context context);

  // Handles all that has arrived, on every lane.
  void catch_up() {
    for (int round = 0; round < 100 && progress_all();) ++round;
  }

  // Makes progress, and waits for the descriptor's events for up to a millisecond. Returns whether one has come.
  bool wait_a_moment_for(int descriptor, int events);
  // Whether packets are waiting to leave.
  bool has_backlog() const;

  // `done` may turn true through progress, or through a write to shared memory followed by this rank's doorbell.
  // `explain` adds what is missing to a diagnosis::Needs.
  template <class Done, class Explain>
  void wait(Context context, Done done, Explain explain) {
    for (int spins = 0; !done();) {
      if (progress(context)) {
        spins = 0;
      } else if (spins++ < untimed_spins_.load(std::memory_order_relaxed) && !node_.is_oversubscribed()) {
        relax_cpu();
      } else {
        if (back_off(context, done, explain)) return;
        spins = 0;
      }
    }
  }
  template <class Done>
  void wait(Context context, Done done) {
    wait(context, done, [](diagnosis::Needs&) {});
  }

 private:
  // A lane and the activities that belong to it.
  struct Track {
    Track(Engine& engine, int number);

    Lane lane;
    std::atomic<unsigned> neglect = 0;  // grows with each round in which the other lanes are not looked at
    std::atomic<bool> has_activities = false;
    Lock activities_lock;
    std::vector<Activity*> activities;
  };

  class BackOff;

  // Rounds of progress, which come to some 20 microseconds.
  static constexpr int spins_with_endpoints = 32, spins_without = 1000;
  int spin_limit() const { return transports_.has_endpoints() ? spins_with_endpoints : spins_without; }
  Track& track(int number) { return *tracks_[number].load(std::memory_order_acquire); }
  bool progress(Context context);
  bool progress(Track& track);
  bool progress_all();
  bool advance_activities(Track& track);
  // Spins, yields and then sleeps. Returns true if `done` has turned true, and false if something else has happened.
  bool back_off_until(Context context, const std::function<bool()>& done, const diagnosis::Explain& explain);
  template <class Done, class Explain>
  [[gnu::noinline]] bool back_off(Context context, Done& done, Explain& explain) {
    return back_off_until(context, std::ref(done), std::ref(explain));
  }
  void check_launcher() const;
  void enable_locks(bool for_activities);
  bool relieve_starved_senders(const diagnosis::Explain& explain);

  bootstrap::Launcher& launcher_;
  std::atomic<bool> is_threaded_;
  const bool is_profiled_;
  std::atomic<int> untimed_spins_;
  const Fatal fatal_;
  transport::Transports transports_;
  transport::shm::Node& node_;
  transport::shm::Doorbell& doorbell_;
  diagnosis::Notice notice_;
  std::array<std::atomic<Track*>, transport::lane_count> tracks_{};
  std::atomic<unsigned> open_lanes_ = 0;  // a bit for each

  std::atomic<unsigned> idle_polls_ = 0;

  std::mutex mutex_, switch_mutex_;
  bool has_lane_locks_ = false;
  std::vector<std::unique_ptr<Track>> owned_tracks_;
  std::atomic<std::uint64_t> contexts_made_ = 0;
  std::atomic<bool> has_polled_ = false;
  CpuBalancer balancer_{node_.self(), node_.size()};
  StarvationRelief relief_{node_.size()};
  std::optional<ProgressThread> progress_thread_;
};

}  // namespace weft::messaging
