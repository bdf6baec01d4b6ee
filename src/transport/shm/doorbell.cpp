#include "transport/shm/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/unix_socket.hpp"

namespace weft::transport::shm {
namespace {

Descriptor new_socket() { return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }
sockaddr_un address_of(std::uint64_t name) { return abstract_address(text("weft-bell-{:x}", name)); }

}  // namespace

bool Doorbell::sleep(std::uint32_t ticket, std::chrono::microseconds limit) {
  const timespec timeout{limit.count() / 1'000'000, limit.count() % 1'000'000 * 1000};
  syscall(SYS_futex, &state_, FUTEX_WAIT, ticket, &timeout);
  return state_ != ticket;
}

void Doorbell::wake() {
  std::uint32_t state = state_;
  while ((state & listeners) && !state_.compare_exchange_weak(state, (state & ~listeners) + one_ring)) continue;
  if (state & armed) syscall(SYS_futex, &state_, FUTEX_WAKE, INT_MAX);
  if (state & on_call) summon();
}

Descriptor Doorbell::open_socket() {
  const std::uint64_t name = random_number() | 1;
  const sockaddr_un address = address_of(name);
  Descriptor own = new_socket();
  if (!own.is_open() || bind(own.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    fail_with_errno("make a socket for the progress thread");
  socket_name_ = name;
  return own;
}

// If it fails, whoever is waiting tries again later.
void Doorbell::summon() {
  if (!can_summon() || is_summoned_.exchange(true)) return;
  const sockaddr_un address = address_of(socket_name_);
  if (sendto(new_socket().number(), nullptr, 0, 0, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    is_summoned_ = false;
}

}  // namespace weft::transport::shm
