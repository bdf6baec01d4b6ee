// The flow control of all one-sided access, MPI's and UPC++'s. An origin that never waits must still move its earlier
// accesses along, and may not pile them up.
#pragma once

#include <deque>

#include "remote/access.hpp"

namespace weft::remote {

// Safe for threads.
class Throttle {
 public:
  explicit Throttle(messaging::Engine& engine) : engine_(engine) {}

  // After an access has been started. It may wait for older ones.
  void admit(const AccessPtr& access);

 private:
  messaging::Engine& engine_;
  std::mutex mutex_;
  std::deque<std::weak_ptr<Access>> underway_;  // the oldest first
  std::uint64_t admitted_ = 0;
};

}  // namespace weft::remote
