#include "transport/socket/listener.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <vector>

#include "base/hex.hpp"
#include "base/random.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/node_map.hpp"

namespace weft::transport::socket {
namespace {

constexpr std::string_view text_prefix = "weft-port-";
constexpr std::chrono::seconds connection_limit(10);
// Strangers cannot use up the descriptors: the oldest silent connection makes way.
constexpr std::size_t most_callers = 64;

static_assert(std::has_unique_object_representations_v<Address>);

std::uint64_t own_host() { return std::hash<std::string>()(bootstrap::host_identity()); }
std::string socket_name(const Address& address) { return text("weft-{:x}", address.name); }

std::vector<std::uint32_t> own_ip_addresses() {
  std::vector<std::uint32_t> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next)
    if (entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
        (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
      addresses.push_back(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr);
  freeifaddrs(first);
  return addresses;
}

Descriptor tcp_socket() { return Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

[[noreturn]] void fail_to_reach(const std::string& place, int error) {
  fail(error == ECONNREFUSED || error == EPIPE ? ErrorClass::proc_aborted : ErrorClass::other,
       "cannot reach a process on {}: {}", place, std::strerror(error));
}

// All the addresses are called at once, apart from those of bridges that this host has too.
Descriptor connect_by_tcp(const Address& address) {
  const std::vector<std::uint32_t> own = own_ip_addresses();
  std::vector<Descriptor> sockets;
  std::vector<pollfd> calls;
  std::string tried;
  errno = ENETUNREACH;
  for (const std::uint32_t ip : address.ip_addresses) {
    if (ip == 0 || std::ranges::count(own, ip) > 0) continue;
    const sockaddr_in server{AF_INET, htons(address.port), {ip}};
    const int number = sockets.emplace_back(tcp_socket()).number();
    const bool is_calling =
        connect(number, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0 || errno == EINPROGRESS;
    calls.push_back({is_calling ? number : -1, POLLOUT, 0});
    std::array<char, INET_ADDRSTRLEN> digits;
    tried += text(" {}", inet_ntop(AF_INET, &ip, digits.data(), digits.size()));
  }
  int error = errno;
  const auto deadline = std::chrono::steady_clock::now() + connection_limit;
  while (std::ranges::any_of(calls, [](const pollfd& call) { return call.fd >= 0; })) {
    error = ETIMEDOUT;
    if (std::chrono::steady_clock::now() > deadline) break;
    poll(calls.data(), calls.size(), 100);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].revents == 0) continue;
      socklen_t size = sizeof error;
      getsockopt(calls[i].fd, SOL_SOCKET, SO_ERROR, &error, &size);
      const int on = 1;
      if (error == 0 && setsockopt(calls[i].fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0)
        return std::move(sockets[i]);
      calls[i] = {-1};
    }
  }
  fail_to_reach(tried.empty() ? "another host, which has no address" : "another host at" + tried, error);
}

}  // namespace

std::string Address::to_text() const {
  return std::string(text_prefix) + to_hex({reinterpret_cast<const char*>(this), sizeof *this});
}

Address Address::from_text(std::string_view text) {
  Address address{};
  if (text.starts_with(text_prefix))
    from_hex(text.substr(text_prefix.size())).copy(reinterpret_cast<char*>(&address), sizeof address);
  if (address.to_text() != text) fail(ErrorClass::port, "\"{:.40}\" is no name that MPI_Open_port has given", text);
  return address;
}

// A host without a network still serves its own processes.
Listener::Listener() : address_{random_number(), own_host(), random_number()} {
  local_ = listen_on_unix_socket(socket_name(address_));
  if (!local_.is_open()) fail_with_errno("listen on a Unix socket");
  events_.add(local_.number());
  const std::vector<std::uint32_t> own = own_ip_addresses();
  if (own.empty()) return;
  remote_ = tcp_socket();
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  if (listen(remote_.number(), SOMAXCONN) != 0 ||
      getsockname(remote_.number(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return;
  events_.add(remote_.number());
  address_.port = ntohs(bound.sin_port);
  std::copy_n(own.begin(), std::min(own.size(), address_.ip_addresses.size()), address_.ip_addresses.begin());
}

Descriptor Listener::admit() {
  const std::string_view key(reinterpret_cast<const char*>(&address_.key), sizeof address_.key);
  const std::lock_guard lock(mutex_);
  for (const Descriptor* listener : {&local_, &remote_}) {
    if (!listener->is_open()) continue;
    Descriptor socket(accept4(listener->number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket.is_open() && (errno == EMFILE || errno == ENFILE)) fail_with_errno("accept a connection");
    if (!socket.is_open()) continue;
    events_.add(socket.number());
    for (; callers_.size() >= most_callers; callers_.pop_front()) events_.remove(callers_.front().socket.number());
    callers_.push_back({std::move(socket)});
  }
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    std::array<char, sizeof address_.key> bytes;
    const ssize_t length = recv(caller->socket.number(), bytes.data(), key.size() - caller->heard.size(), 0);
    if (length > 0) caller->heard.append(bytes.data(), length);
    if (length > 0 ? caller->heard.size() < key.size() : length < 0 && errno == EAGAIN) {
      ++caller;
      continue;
    }
    Caller done = std::move(*caller);
    caller = callers_.erase(caller);
    events_.remove(done.socket.number());
    if (done.heard == key) return std::move(done.socket);
  }
  return Descriptor();
}

Descriptor connect_to(const Address& address) {
  Descriptor socket =
      address.host == own_host() ? connect_to_unix_socket(socket_name(address)) : connect_by_tcp(address);
  if (!socket.is_open() || send(socket.number(), &address.key, sizeof address.key, MSG_NOSIGNAL) < 0)
    fail_to_reach("this host", errno);
  return socket;
}

}  // namespace weft::transport::socket
