#include "bootstrap/handover.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/unix_socket.hpp"

namespace weft::bootstrap {
namespace {

// A name in the abstract namespace: the ticket without its key.
sockaddr_un address_in(const std::string& ticket) { return abstract_address(ticket.substr(0, ticket.rfind('-'))); }

// Datagrams, so that a stranger who connects and says nothing holds nobody up.
Descriptor open_socket() {
  Descriptor result(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (result.number() < 0) fail_with_errno("make a Unix socket");
  return result;
}

// One datagram with one attachment: a descriptor or the sender's credentials.
template <class Attachment>
struct Datagram {
  std::array<char, 128> bytes{};
  sockaddr_un address{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Attachment))> control{};
  iovec part{bytes.data(), bytes.size()};
  msghdr message{&address, sizeof address, &part, 1, control.data(), control.size(), 0};

  void receive(int socket) {
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0) fail_with_errno("hear from another rank");
    bytes.back() = '\0';
  }
  const Attachment* attachment(int type) {
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    return header && header->cmsg_type == type ? reinterpret_cast<const Attachment*>(CMSG_DATA(header)) : nullptr;
  }
};

}  // namespace

Handover::Handover()
    : socket_(open_socket()), ticket_(text("weft-{:x}-{:x}{:x}", random_number(), random_number(), random_number())) {
  const int on = 1;
  const sockaddr_un address = address_in(ticket_);
  if (setsockopt(socket_.number(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    fail_with_errno("listen on a Unix socket");
}

void Handover::serve(int descriptor, int count) const {
  while (count > 0) {
    Datagram<ucred> request;
    request.receive(socket_.number());
    const ucred* sender = request.attachment(SCM_CREDENTIALS);
    if (!sender || sender->uid != getuid() || ticket_ != request.bytes.data()) continue;

    Datagram<int> reply;
    reply.address = request.address;
    reply.message.msg_namelen = request.message.msg_namelen;
    cmsghdr* header = CMSG_FIRSTHDR(&reply.message);
    *header = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    if (TEMP_FAILURE_RETRY(sendmsg(socket_.number(), &reply.message, MSG_NOSIGNAL)) < 0)
      fail_with_errno("pass shared memory to another rank");
    --count;
  }
}

Descriptor Handover::fetch(const std::string& ticket) {
  const Descriptor socket = open_socket();
  const sockaddr_un own{AF_UNIX}, server = address_in(ticket);
  if (bind(socket.number(), reinterpret_cast<const sockaddr*>(&own), sizeof own.sun_family) != 0 ||
      connect(socket.number(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
      TEMP_FAILURE_RETRY(send(socket.number(), ticket.data(), ticket.size(), MSG_NOSIGNAL)) < 0)
    fail_with_errno("reach the node's first rank, which must be in the same network namespace");
  Datagram<int> reply;
  reply.receive(socket.number());
  const int* descriptor = reply.attachment(SCM_RIGHTS);
  if (!descriptor)
    fail(ErrorClass::other, "cannot take the node's shared memory: too many files are open{}", limit_behind(EMFILE));
  return Descriptor(*descriptor);
}

}  // namespace weft::bootstrap
