#include "bootstrap/handover.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/socket_message.hpp"

namespace weft::bootstrap {
namespace {

// A name in the abstract namespace: the ticket without its key.
sockaddr_un address_in(const std::string& ticket) { return abstract_address(ticket.substr(0, ticket.rfind('-'))); }

// Datagrams, so that a stranger who connects and says nothing holds nobody up.
Descriptor open_socket(Launcher& launcher) {
  Descriptor result = launcher.borrow_socket();
  if (!result.is_open()) result = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!result.is_open()) fail_with_errno("make a Unix socket");
  return result;
}

}  // namespace

Handover::Handover(Launcher& launcher)
    : socket_(open_socket(launcher)),
      ticket_(text("weft-{:x}-{:x}{:x}", random_number(), random_number(), random_number())) {
  const int on = 1;
  const sockaddr_un address = address_in(ticket_);
  if (setsockopt(socket_.number(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    fail_with_errno("listen on a Unix socket");
}

void Handover::serve(int descriptor, int count) const {
  while (count > 0) {
    std::array<char, 128> shown{};
    SocketMessage<ucred> request(shown.data(), shown.size() - 1);
    if (request.receive(socket_.number()) < 0) fail_with_errno("hear from another rank");
    const ucred* sender = request.attachment(SCM_CREDENTIALS);
    if (!sender || sender->uid != getuid() || ticket_ != shown.data()) continue;

    SocketMessage<int> reply("", 1);
    reply.answer(request);
    if (reply.send_with(descriptor, socket_.number()) < 0) fail_with_errno("pass shared memory to another rank");
    --count;
  }
}

Descriptor Handover::fetch(Launcher& launcher, const std::string& ticket) {
  const Descriptor socket = open_socket(launcher);
  const sockaddr_un own{AF_UNIX}, server = address_in(ticket);
  if (bind(socket.number(), reinterpret_cast<const sockaddr*>(&own), sizeof own.sun_family) != 0 ||
      connect(socket.number(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
      TEMP_FAILURE_RETRY(send(socket.number(), ticket.data(), ticket.size(), MSG_NOSIGNAL)) < 0)
    fail_with_errno("reach the node's first rank. Ranks in network namespaces of their own need Weft's mpiexec");
  char byte = 0;
  SocketMessage<int> reply(&byte, 1);
  if (reply.receive(socket.number()) < 0) fail_with_errno("hear from another rank");
  const int* descriptor = reply.attachment(SCM_RIGHTS);
  if (!descriptor)
    fail(ErrorClass::other, "cannot take the node's shared memory: too many files are open{}", limit_behind(EMFILE));
  return Descriptor(*descriptor);
}

}  // namespace weft::bootstrap
