#include "transport/socket/listener.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "base/random.hpp"
#include "base/unix_socket.hpp"

namespace weft::transport::socket {

// A host without a network still serves its own processes.
Listener::Listener()
    : address_{random_number(), own_host(), random_number()},
      gate_(std::string(reinterpret_cast<const char*>(&address_.key), sizeof address_.key)) {
  Descriptor local = listen_on_unix_socket(address_.socket_name());
  if (!local.is_open()) fail_with_errno("listen on a Unix socket");
  gate_.guard(std::move(local));
  const std::vector<std::uint32_t> own = own_ip_addresses();
  if (own.empty()) return;
  Descriptor remote(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  if (listen(remote.number(), SOMAXCONN) != 0 ||
      getsockname(remote.number(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return;
  gate_.guard(std::move(remote));
  address_.port = ntohs(bound.sin_port);
  std::copy_n(own.begin(), std::min(own.size(), address_.ip_addresses.size()), address_.ip_addresses.begin());
}

// A caller that has hung up is found out at the first read.
Descriptor Listener::admit() {
  const std::lock_guard lock(mutex_);
  Descriptor socket = gate_.admit();
  if (socket.is_open()) send(socket.number(), &welcome, sizeof welcome, MSG_NOSIGNAL);
  return socket;
}

}  // namespace weft::transport::socket
