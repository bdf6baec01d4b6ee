// A thread that answers the network while the program computes: it accepts connections, finishes writes and lets peers
// cancel their sends. It exists only in a job that uses the network or meets another job, and runs none of the user's
// code.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/descriptor.hpp"

namespace weft::messaging {

class ProgressThread {
 public:
  // `serve` does some work, and returns how long to pause. It is told whether an alarm has ended the last pause.
  explicit ProgressThread(std::function<std::chrono::milliseconds(bool is_alarmed)> serve);
  ~ProgressThread();

  // Does nothing if an alarm is already set. No thread is woken before its time.
  void set_alarm(std::chrono::microseconds delay);

 private:
  // Returns whether the alarm rang.
  bool pause(std::chrono::milliseconds length);

  Descriptor alarm_;
  std::atomic<bool> is_alarm_set_ = false, is_ending_ = false;
  std::thread thread_;
};

}  // namespace weft::messaging
