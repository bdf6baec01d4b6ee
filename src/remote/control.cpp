#include "remote/control.hpp"

namespace weft::remote {

static_assert(sizeof(Control) == memory::cache_line);

LockWait::LockWait(std::span<Control> controls, Control& own, int local_rank, Control& target,
                   TicketLock::Ticket ticket)
    : waiter_(own.waiter), target_(target) {
  waiter_.local_rank = local_rank;
  int vacant = Control::none;
  has_slot_ = waiter_.target.compare_exchange_strong(vacant, static_cast<int>(&target - controls.data()));
  if (has_slot_) {
    waiter_.mode = ticket.mode;
    waiter_.earlier = ticket.earlier;
  } else {
    ++waiter_.other_threads;
  }
  ++target_.lock_waits;
}

LockWait::~LockWait() {
  assert(target_.lock_waits > 0);
  --target_.lock_waits;
  if (has_slot_)
    waiter_.target = Control::none;
  else
    --waiter_.other_threads;
}

bool may_be_next(std::span<Control> controls, const Control& sharer, const Control& target) {
  const Control::Waiter& waiter = sharer.waiter;
  return waiter.other_threads > 0 ||
         (waiter.target == &target - controls.data() && target.lock.is_granted({waiter.mode, waiter.earlier}));
}

void unlock_and_wake(std::span<Control> controls, Control& target, LockMode mode, transport::shm::Node& node) {
  assert(&target >= controls.data() && &target < controls.data() + controls.size());
  target.lock.release(mode);
  if (target.lock_waits == 0) return;
  for (const Control& sharer : controls)
    if (may_be_next(controls, sharer, target)) node.local_rank(sharer.waiter.local_rank).doorbell.ring();
}

}  // namespace weft::remote
