#include "transport/socket/connector.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

#include "base/gate.hpp"
#include "base/unix_socket.hpp"

#include "base/settings.hpp"

namespace weft::transport::socket {
namespace {

// A listener whose queue is full ignores calls, which TCP repeats at growing intervals.
constexpr std::chrono::seconds connection_limit(60);

Descriptor stream_socket(int family) {
  Descriptor made(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made.is_open()) fail_with_errno("make a socket");
  return made;
}

}  // namespace

Descriptor Connector::advance() {
  if (!line_.is_open()) {
    line_ = is_local_ ? connect_locally() : connect_by_tcp();
    if (line_.is_open() && send(line_.number(), &address_.key, sizeof address_.key, MSG_NOSIGNAL) < 0) note_hang_up();
    if (!line_.is_open()) return Descriptor();
  }
  char answer = 0;
  const ssize_t length = recv(line_.number(), &answer, sizeof answer, 0);
  if (answer == welcome) return std::move(line_);
  if (length >= 0 || (errno != EAGAIN && errno != EINTR)) note_hang_up();
  return Descriptor();
}

void Connector::note_hang_up() {
  line_.close();
  if (++hang_ups_ == Gate::most_calls) fail_to_reach(ECONNREFUSED);
}

Descriptor Connector::connect_locally() const {
  Descriptor socket = stream_socket(AF_UNIX);
  const sockaddr_un server = abstract_address(address_.socket_name());
  if (connect(socket.number(), reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0) return socket;
  if (errno != EAGAIN) fail_to_reach(errno);
  return Descriptor();  // The listener's queue is full.
}

// All the addresses are called at once, apart from those of bridges that this host has too.
void Connector::start_attempts() {
  const std::vector<std::uint32_t> own = own_ip_addresses();
  int error = ENETUNREACH;
  tried_.clear();
  for (const std::uint32_t ip : address_.ip_addresses) {
    if (ip == 0 || std::ranges::count(own, ip) > 0) continue;
    std::array<char, INET_ADDRSTRLEN> digits;
    tried_ += text(" {}", inet_ntop(AF_INET, &ip, digits.data(), digits.size()));
    const sockaddr_in server{AF_INET, htons(address_.port), {ip}};
    Descriptor socket = stream_socket(AF_INET);
    const int on = 1;
    setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // A host that vanishes closes nothing.
    const int period = std::max(1, settings::host_timeout.number() / 10);
    setsockopt(socket.number(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL})
      setsockopt(socket.number(), IPPROTO_TCP, option, &period, sizeof period);
    if (connect(socket.number(), reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0 ||
        errno == EINPROGRESS)
      attempts_.push_back(std::move(socket));
    else
      error = errno;
  }
  if (attempts_.empty()) fail_to_reach(error);
  deadline_ = std::chrono::steady_clock::now() + connection_limit;
}

Descriptor Connector::connect_by_tcp() {
  if (attempts_.empty()) start_attempts();
  for (auto attempt = attempts_.begin(); attempt != attempts_.end();) {
    if (pollfd state{attempt->number(), POLLOUT, 0}; poll(&state, 1, 0) <= 0) {
      ++attempt;
      continue;
    }
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(attempt->number(), SOL_SOCKET, SO_ERROR, &error, &size);
    // One that was hung up on did connect, which `advance` will find.
    if (error == 0 || error == ECONNRESET || error == EPIPE) {
      Descriptor socket = std::move(*attempt);
      attempts_.clear();
      return socket;
    }
    was_refused_ |= error == ECONNREFUSED;
    attempt = attempts_.erase(attempt);
    if (attempts_.empty()) fail_to_reach(was_refused_ ? ECONNREFUSED : error);
  }
  if (std::chrono::steady_clock::now() > deadline_) fail_to_reach(was_refused_ ? ECONNREFUSED : ETIMEDOUT);
  return Descriptor();
}

void Connector::fail_to_reach(int error) const {
  const std::string place = is_local_        ? "this host"
                            : tried_.empty() ? "another host, which has no address"
                                             : "another host at" + tried_;
  fail(error == ECONNREFUSED ? ErrorClass::proc_aborted : ErrorClass::other, "cannot reach a process on {}: {}", place,
       std::strerror(error));
}

}  // namespace weft::transport::socket
