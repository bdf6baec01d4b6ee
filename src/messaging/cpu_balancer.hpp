// Spreads ranks that outnumber their CPUs evenly over them, without binding any.
//
// The kernel is slow to move a task that only yields. It can leave six ranks on one CPU and two on the other for a
// second, and every collective then takes half as long again.
#pragma once

#include <chrono>

namespace weft::messaging {

class CpuBalancer {
 public:
  using Clock = std::chrono::steady_clock;

  CpuBalancer(int local_rank, int local_ranks) : local_rank_(local_rank), local_ranks_(local_ranks) {}

  // Moves the calling thread to its CPU now and then, and leaves it as free as it was.
  void rebalance(Clock::time_point now) {
    if (now >= next_look_) look(now);
  }

 private:
  void look(Clock::time_point now);

  const int local_rank_, local_ranks_;
  Clock::time_point next_look_;
  Clock::duration patience_{};
};

}  // namespace weft::messaging
