// The independent accesses to a file that have been started and not finished. Any thread may carry them on.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>

#include "io/access.hpp"

namespace weft::io {

// They are done one after another, in steps.
class AccessQueue {
 public:
  // It must stay in place until it is done, and so must the storage.
  struct Entry {
    Entry(FileAccess& access, const Plan& plan) : access(access), plan(plan) {}

    FileAccess& access;
    const Plan& plan;
    std::exception_ptr failure;
    std::atomic<bool> is_done = false;
  };

  explicit AccessQueue(Storage& storage) : storage_(storage) {}

  void add(Entry& entry);
  // Returns whether any work is left.
  bool step();
  void drain() {
    while (!is_empty_ && step()) continue;
  }
  // Does a step for an entry that is not done, unless another thread is at work. Returns whether it is done.
  bool try_to_finish(const Entry& entry);

 private:
  bool step_in_turn();

  Storage& storage_;
  std::mutex turn_;   // held during a step
  std::mutex mutex_;  // guards the list
  std::deque<Entry*> entries_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace weft::io
