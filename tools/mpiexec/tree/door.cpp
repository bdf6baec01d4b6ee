#include "mpiexec/tree/door.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <cstring>

#include "common/failure.hpp"

namespace weft::tools {
namespace {

// Beyond this the one that has been silent longest is sent away, so strangers cannot use up the descriptors.
constexpr size_t most_callers = 512;
// Few enough that each is listened to before it could be sent away.
constexpr int most_accepted_at_once = 64;

// Sockets that a listener accepts inherit its options.
Descriptor make_socket() {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made.is_open()) fail_with_errno("make a socket");
  const int on = 1;
  setsockopt(made.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

// Takes the same time wherever they differ.
bool is_same_secret(std::string_view first, std::string_view second) {
  int difference = 0;
  for (size_t i = 0; i < first.size(); ++i) difference |= first[i] ^ second[i];
  return difference == 0;
}

}  // namespace

Door::Door(std::string key) : key_(std::move(key)), listener_(make_socket()) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (listen(listener_.number(), SOMAXCONN) != 0 ||
      getsockname(listener_.number(), reinterpret_cast<sockaddr*>(&address), &size) != 0)
    fail_with_errno("listen for other hosts");
  port_ = ntohs(address.sin_port);
}

void Door::watch(Poller& poller) {
  callers_.remove_if([](const Caller& caller) { return !caller.socket.is_open(); });
  while (callers_.size() > most_callers) callers_.pop_front();
  for (Caller& caller : callers_) poller.watch(caller.socket.number(), POLLIN, [this, &caller] { listen_to(caller); });
  poller.watch(listener_.number(), POLLIN, [this] { accept_callers(); });
}

void Door::accept_callers() {
  for (int i = 0; i < most_accepted_at_once; ++i) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    Descriptor socket(
        accept4(listener_.number(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket.is_open()) return;
    callers_.push_back({std::move(socket), inet_ntoa(address.sin_addr)});
  }
}

void Door::listen_to(Caller& caller) const {
  std::string more(key_.size() - caller.offered.size(), '\0');
  const ssize_t size = read(caller.socket.number(), more.data(), more.size());
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) return caller.socket.close();
  caller.offered.append(more, 0, size);
  if (caller.offered.size() == key_.size() && !is_same_secret(caller.offered, key_)) caller.socket.close();
}

std::optional<Door::Caller> Door::next_guest() {
  for (Caller& caller : callers_)
    if (caller.socket.is_open() && caller.offered.size() == key_.size()) return std::move(caller);
  return std::nullopt;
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
