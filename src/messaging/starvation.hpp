// Lets small sends through that are stuck only for want of credit.
//
// Many programs send a good deal before they receive, and work on MPIs that buffer without bound. But a sender that
// floods a busy receiver must be held back. So only a receiver that is idle inside the library gives more credit, and
// only while memory allows. If it is waiting for that very sender, neither can go on, and the credit doubles at once.
// Otherwise it may just be waiting for a slow third rank, and the credit grows at a slow, steady rate.
#pragma once

#include <chrono>

#include "messaging/lane.hpp"

namespace weft::messaging {

// Safe for threads.
class StarvationRelief {
 public:
  explicit StarvationRelief(int local_ranks) : local_ranks_(local_ranks) {}

  // For a rank that has been idle for a while, and that is known to be waiting for `needs`. Returns whether a sender
  // was let through.
  bool relieve(std::span<Lane* const> lanes, const diagnosis::Needs& needs);

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t take_allowance(std::int64_t wanted);

  const int local_ranks_;
  std::mutex mutex_;
  std::int64_t credit_added_ = 0;  // for all senders, ever: none is taken back
  Clock::time_point spent_until_;  // the slow rate's allowance is the time since then
};

}  // namespace weft::messaging
