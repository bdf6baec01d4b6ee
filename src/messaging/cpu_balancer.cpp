#include "messaging/cpu_balancer.hpp"

#include <sched.h>

#include <algorithm>

namespace weft::messaging {

void CpuBalancer::look(Clock::time_point now) {
  constexpr Clock::duration least_patience = std::chrono::milliseconds(4), most_patience = std::chrono::seconds(1);
  cpu_set_t allowed, own;
  const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
  bool has_moved = false;
  // With one rank too many, any split that leaves no CPU idle is even.
  if (count > 1 && local_ranks_ > count + 1) {
    int cpu = 0;
    for (int skipped = local_rank_ % count; !CPU_ISSET(cpu, &allowed) || skipped-- > 0;) ++cpu;
    CPU_ZERO(&own);
    CPU_SET(cpu, &own);
    has_moved = sched_getcpu() != cpu && sched_setaffinity(0, sizeof own, &own) == 0;
    if (has_moved) sched_setaffinity(0, sizeof allowed, &allowed);
  }
  // If the kernel keeps moving the rank away, it has a reason.
  patience_ = std::clamp(has_moved ? 4 * patience_ : patience_ / 2, least_patience, most_patience);
  next_look_ = now + patience_;
}

}  // namespace weft::messaging
