#include "transport/shm/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace weft::transport::shm {

bool Doorbell::sleep(std::uint32_t ticket, std::chrono::microseconds limit) {
  const timespec timeout{limit.count() / 1'000'000, limit.count() % 1'000'000 * 1000};
  syscall(SYS_futex, &state_, FUTEX_WAIT, ticket, &timeout);
  return state_ != ticket;
}

void Doorbell::wake() {
  std::uint32_t state = state_;
  if ((state & armed) && state_.compare_exchange_strong(state, state + 1))
    syscall(SYS_futex, &state_, FUTEX_WAKE, INT_MAX);
}

}  // namespace weft::transport::shm
