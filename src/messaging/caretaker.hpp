// A thread that answers the network while the program computes: it accepts connections, finishes writes and lets peers
// cancel their sends. It exists only in a job that uses the network, and runs none of the user's code.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace weft::messaging {

class Caretaker {
 public:
  // `serve` does some work, and returns how long to leave before the next.
  explicit Caretaker(std::function<std::chrono::microseconds()> serve);
  ~Caretaker();

  // Ends the present pause.
  void rouse() { changed_.notify_one(); }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace weft::messaging
