#include "messaging/summons.hpp"

#include <sched.h>

namespace weft::messaging {

using transport::shm::LaneSign;
using transport::shm::Outlet;

void Summons::call_readers(const transport::shm::Port& port, int lane) {
  for (int reader = 0; reader < node_.size(); ++reader) {
    const Outlet* const outlet = port.find_outlet(reader);
    if (outlet && (outlet->is_unread(Outlet::Mark::answer) ||
                   (outlet->is_unread(Outlet::Mark::offer) && sign_of(reader, lane).is_receiving)))
      call(reader, lane);
  }
}

void Summons::call_writers(int lane) {
  std::atomic<std::uint64_t>& blocked = sign_of(node_.self(), lane).blocked_writers;
  for (std::uint64_t bits = blocked ? blocked.exchange(0) : 0; bits != 0; bits &= bits - 1) {
    for (int writer = std::countr_zero(bits); writer < node_.size(); writer += LaneSign::mask_bits) {
      if (!sign_of(writer, lane).has_backlog) continue;
      blocked |= bits & -bits;
      call(writer, lane);
    }
  }
}

void Summons::call_partners(int lane) {
  if (lane == transport::service_lane || !node_.is_connected() || !sign_of(node_.self(), lane).has_shared_work) return;
  for (int partner = 0; partner < node_.size(); ++partner)
    if (sign_of(partner, lane).has_shared_work) call(partner, lane);
}

void Summons::call(int local_rank, int lane) {
  const transport::shm::Doorbell& bell = node_.local_rank(local_rank).doorbell;
  if (local_rank == node_.self() || !bell.has_socket() || sign_of(local_rank, lane).is_attended) return;
  has_called_ = true;
  // One that is on call hears of all that happens.
  if (!bell.is_on_call()) insist(local_rank);
}

void Summons::insist(int local_rank) {
  transport::shm::Doorbell& bell = node_.local_rank(local_rank).doorbell;
  if (!bell.can_summon()) return;
  const pid_t thread = node_.shares_pids_with(local_rank) ? bell.progress_thread.load() : 0;
  if (const int cpu = sched_getcpu(); thread != 0 && cpu >= 0 && cpu < CPU_SETSIZE) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpu, &own);
    sched_setaffinity(thread, sizeof own, &own);
  }
  bell.summon();
}

}  // namespace weft::messaging
