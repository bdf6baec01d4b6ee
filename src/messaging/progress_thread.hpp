// A thread that serves the endpoints while the program computes: it accepts connections, finishes transfers, lets peers
// cancel their sends, and notices lost peers. It exists only in a job that uses the network or meets another job, and
// runs none of the user's code.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"

namespace weft::messaging {

class Engine;

class ProgressThread {
 public:
  explicit ProgressThread(Engine& engine);
  ~ProgressThread();

  // For packets that are held back until the next poll.
  void ask_for_poll() { set_alarm(hold_); }
  // From now on it serves even if the program has polled lately.
  void serve_alone();

 private:
  struct Pause {
    std::chrono::milliseconds length;
    std::vector<int> descriptors;  // that end it too
  };
  enum class Cause { time, alarm, descriptor };

  Pause serve(Cause cause);
  Cause sleep(const Pause& pause);
  // Does nothing if an alarm is already set.
  void set_alarm(std::chrono::microseconds delay);

  Engine& engine_;
  Descriptor alarm_;
  std::atomic<std::chrono::microseconds> hold_;
  std::atomic<bool> is_alarm_set_ = false, is_alone_ = false, is_ending_ = false;
  std::thread thread_;
};

}  // namespace weft::messaging
