// The one thread that makes progress while the program is outside the library. It drives the same code as a wait does.
//
// It sleeps until it is needed. On the node, a rank that has waited a while summons it (summons.hpp). Beyond the node,
// the network's descriptors wake it. The program has it watch those as it leaves with work open there, and ends that as
// it begins to wait. What needs no haste, such as a first connection, is noticed by a look ten times a second, which
// stops once the program has stayed away.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/event_set.hpp"
#include "base/timer.hpp"
#include "transport/transports.hpp"

namespace weft::messaging {

class Engine;

// Safe for threads.
class ProgressThread {
 public:
  explicit ProgressThread(Engine& engine);
  ~ProgressThread();

  static bool is_current();

  // Whether the network or the doorbell would wake it. A wait then calls `stand_down` as it begins.
  bool is_standing_by() const { return is_standing_by_.load(std::memory_order_relaxed); }
  void stand_down();
  // For a program that leaves with work open beyond the node. Returns false if there is progress to make first.
  bool take_over();
  // For a thread that is about to sleep on the doorbell, which the network then rings.
  transport::Readiness wake_sleepers_by_network();

  void summon() { doorbell_.summon(); }
  // For work that no event announces, such as packets that are held back until the next poll.
  void ask_for_poll() { set_alarm(hold_); }
  void ask_for_late_poll() { set_alarm(longest_hold); }
  // From now on it serves even if the program has polled lately.
  void serve_alone();

  // Calls `step` between its other duties, until that returns false.
  void add_errand(std::function<bool()> step);
  bool has_errands() const { return errand_count_ > 0; }

 private:
  using Microseconds = std::chrono::microseconds;
  struct Causes {
    bool summons = false, alarm = false, network = false;
  };

  // Each alarm interrupts the program, so they get rarer while it polls in time by itself.
  static constexpr Microseconds shortest_hold{200}, longest_hold{3200};

  Causes sleep();
  void attend(Causes causes);
  void serve();
  bool linger();
  bool stand_by();
  bool run_errand();
  void go_home() const;
  void set_alarm(Microseconds delay);
  // These need the mutex.
  transport::Readiness watch();
  void unwatch();
  void set_on_call(bool is_on_call);
  void set_timer();

  Engine& engine_;
  transport::Transports& transports_;
  transport::shm::Doorbell& doorbell_;
  const Descriptor socket_;
  const Timer timer_, alarm_;
  const EventSet events_;
  cpu_set_t own_cpus_;
  std::atomic<Microseconds> hold_ = shortest_hold;
  std::atomic<bool> is_alarm_set_ = false, is_alone_ = false, is_ending_ = false, is_standing_by_ = false;

  std::mutex mutex_;          // guards the rest
  std::vector<int> watched_;  // each wakes the thread once
  bool is_on_call_ = false;
  bool is_blind_ = false;   // it should be watching, but the network has no descriptor for that
  bool is_parked_ = false;  // the regular looks have stopped
  // After the network has woken it for a program that was polling by itself, it watches nothing for a pause.
  bool is_standing_back_ = false;
  Microseconds pause_{};
  std::int64_t idle_wakes_ = 0;  // by the network, since the last work
  std::chrono::steady_clock::time_point watched_since_, last_work_;
  std::deque<std::function<bool()>> errands_;
  std::atomic<int> errand_count_ = 0;
  std::thread thread_;
};

}  // namespace weft::messaging
