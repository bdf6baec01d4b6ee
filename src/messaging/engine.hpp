// Progress and waiting. Every wait, whatever it is for, moves all of the process's traffic along.
#pragma once

#include <chrono>
#include <functional>

#include "diagnosis/notice.hpp"
#include "messaging/competition.hpp"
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

  // Never waits. After `finished` the engine forgets the activity. The progress thread calls it too.
  virtual Outcome advance() = 0;
  // Whether other ranks may be waiting for it to advance.
  virtual bool is_shared_work() const { return false; }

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
  void open_network(std::unique_ptr<transport::Network> given = nullptr);
  // Collective over the job, once this rank wants nothing more. Returns when no peer needs it any longer.
  void shut_down();

  // These three start the thread if need be. Any thread may call them.
  ProgressThread* progress_thread();  // null after `shut_down`, or if a job on one node cannot have it
  // Once there are endpoints, and whenever there are more.
  void start_serving_endpoints();
  // At the end of a call that leaves work open.
  void go_on_in_background() {
    if (!progress_thread_.load(std::memory_order_relaxed) || transports_.has_endpoints()) [[unlikely]]
      prepare_for_absence();
  }
  // Ranks on other nodes may access such a window at any time.
  void count_far_windows(int change) { far_windows_ += change; }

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
    if (idle_polls % 8 == 0) [[unlikely]]
      help_poller(idle_polls);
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

  Failures& failures() { return failures_; }
  // Acts on the news of failures, and on recovery's mail. Returns whether there was any. Waits and polls call it.
  bool attend_to_failures();
  // Ends all that is under way with a peer that has failed.
  void give_up_on(int peer);
  // It is advanced when there is mail, and after a failure.
  void set_recovery(Activity& recovery) { recovery_ = &recovery; }

  // For a thread that has itself done what another may be sleeping for.
  void wake() { doorbell_.ring(); }

  // Over all lanes.
  std::uint64_t total(Statistic statistic);

  // One round of progress on that lane alone. Returns whether there was anything to do.
  bool serve(Context context);

  // Handles all that has arrived, on every lane.
  void catch_up();

  // Makes progress, and waits for the descriptor's events for a moment that grows while nothing happens. Returns
  // whether one has come.
  bool wait_a_moment_for(int descriptor, int events);
  // Whether packets are waiting to leave.
  bool has_backlog() const;

  // `done` may turn true through progress, or through a write to shared memory followed by this rank's doorbell.
  // `explain` adds what is missing to a diagnosis::Needs.
  template <class Done, class Explain>
  void wait(Context context, Done done, Explain explain) {
    if (done()) return;
    const Attendance attendance(*this, track(context.lane()).lane.sign());
    int spins = 0;
    do {
      if (progress(context)) {
        spins = 0;
      } else if (spins++ < untimed_spins_.load(std::memory_order_relaxed) && !node_.is_oversubscribed()) {
        relax_cpu();
      } else {
        return back_off(context, done, explain);
      }
    } while (!done());
  }
  template <class Done>
  void wait(Context context, Done done) {
    wait(context, done, [](diagnosis::Needs&) {});
  }

 private:
  friend class ProgressThread;
  using Clock = std::chrono::steady_clock;

  // While it lives, the calling thread of the program makes all progress, and the progress thread none.
  class Attendance {
   public:
    Attendance(Engine& engine, transport::shm::LaneSign& sign) : engine_(engine), sign_(sign) {
      sign.is_attended.store(true, std::memory_order_relaxed);
      engine.stand_down();
    }
    Attendance(const Attendance&) = delete;
    ~Attendance() {
      sign_.is_attended.store(false, std::memory_order_relaxed);
      if (engine_.transports_.has_endpoints()) engine_.prepare_for_absence();
    }

   private:
    Engine& engine_;
    transport::shm::LaneSign& sign_;
  };

  // While it lives, the progress thread may use the lanes. They have no locks otherwise, unless the program needs them.
  class Visit {
   public:
    explicit Visit(Engine& engine);
    Visit(const Visit&) = delete;
    ~Visit();

   private:
    Engine& engine_;
  };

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
  // The rest of a wait that has found nothing to do.
  void back_off_until(Context context, const std::function<bool()>& done, const diagnosis::Explain& explain);
  template <class Done, class Explain>
  [[gnu::noinline]] void back_off(Context context, Done& done, Explain& explain) {
    back_off_until(context, std::ref(done), std::ref(explain));
  }
  void check_launcher() const;
  [[gnu::cold]] bool serve_recovery();
  bool relieve_starved_senders(const diagnosis::Explain& explain);
  void help_poller(unsigned idle_polls);
  template <class Test>
  bool any_lane(Test test) const {
    for (unsigned lanes = open_lanes_; lanes != 0; lanes &= lanes - 1)
      if (test(tracks_[std::countr_zero(lanes)].load()->lane)) return true;
    return false;
  }

  // absence.cpp
  void stand_down() {
    ProgressThread* const thread = progress_thread_.load(std::memory_order_acquire);
    if (thread && thread->is_standing_by()) [[unlikely]]
      thread->stand_down();
  }
  void prepare_for_absence() noexcept;
  // The second tells what the first has last found.
  bool look_for_far_work();
  bool has_far_work() const { return has_far_work_; }
  bool has_far_windows() const { return far_windows_ > 0; }
  bool has_shared_work() const;
  bool is_attended() const;
  // Since the last call.
  bool has_program_polled() { return has_polled_.exchange(false); }
  // Returns whether any lane has events.
  bool open_lanes_with_events();
  bool serve_all();
  // Returns whether a progress thread may now need this CPU.
  bool summon_peers();
  void keep_locks_enabled();
  std::vector<Lock*> locks_from_now_on(bool are_enabled);
  void end_job(const std::exception& error) const { fatal_(error); }

  bootstrap::Launcher& launcher_;
  std::atomic<bool> is_threaded_;
  const bool is_profiled_;
  std::atomic<int> untimed_spins_;
  const Fatal fatal_;
  transport::Transports transports_;
  transport::shm::Node& node_;
  transport::shm::Doorbell& doorbell_;
  diagnosis::Notice notice_;
  Failures failures_;
  Activity* recovery_ = nullptr;
  std::array<std::atomic<Track*>, transport::lane_count> tracks_{};
  std::atomic<unsigned> open_lanes_ = 0;  // a bit for each

  std::atomic<ProgressThread*> progress_thread_ = nullptr;

  std::atomic<unsigned> idle_polls_ = 0;
  std::atomic<Clock::time_point> next_pollers_look_{};
  std::atomic<int> moment_ = 1;  // in milliseconds

  std::mutex mutex_, switch_mutex_;
  bool keeps_locks_enabled_;  // under the second
  bool are_locks_enabled_;    // under the first
  std::vector<std::unique_ptr<Track>> owned_tracks_;
  std::atomic<std::uint64_t> contexts_made_ = 0;
  std::atomic<bool> has_polled_ = false, has_far_work_ = false;
  std::atomic<bool> has_caught_up_ = false;  // a wait's condition may have made progress that the wait has not seen
  std::atomic<int> far_windows_ = 0;
  Competition competition_;
  CpuBalancer balancer_{node_.self(), node_.size()};
  StarvationRelief relief_{node_.size()};
  std::mutex thread_mutex_;
  bool has_tried_thread_ = false, has_shut_down_ = false;
  std::optional<ProgressThread> owned_progress_thread_;
};

}  // namespace weft::messaging
