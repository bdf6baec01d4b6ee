#include "mpiexec/tree/door.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <cstring>

#include "common/failure.hpp"

namespace weft::tools {
namespace {

// Sockets that a listener accepts inherit its options.
Descriptor make_socket() {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made.is_open()) fail_with_errno("make a socket");
  const int on = 1;
  setsockopt(made.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

}  // namespace

Door::Door(std::string key) : gate_(std::move(key)) {
  Descriptor listener = make_socket();
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (listen(listener.number(), SOMAXCONN) != 0 ||
      getsockname(listener.number(), reinterpret_cast<sockaddr*>(&address), &size) != 0)
    fail_with_errno("listen for other hosts");
  port_ = ntohs(address.sin_port);
  gate_.guard(std::move(listener));
}

std::optional<Door::Guest> Door::next_guest() {
  Descriptor socket = gate_.admit();
  if (!socket.is_open()) return std::nullopt;
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getpeername(socket.number(), reinterpret_cast<sockaddr*>(&address), &size);
  return Guest{std::move(socket), inet_ntoa(address.sin_addr)};
}

Descriptor call(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon), port = address.substr(colon + 1);
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found))
    stop(exit_status::failed, "cannot find the address of {}: {}", host, gai_strerror(error));
  const sockaddr target = *found->ai_addr;
  freeaddrinfo(found);
  Descriptor socket = make_socket();
  if (connect(socket.number(), &target, sizeof target) != 0 && errno != EINPROGRESS)
    stop(exit_status::failed, "cannot connect to {}: {}", address, std::strerror(errno));
  return socket;
}

}  // namespace weft::tools
