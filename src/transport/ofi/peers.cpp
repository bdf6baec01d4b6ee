#include "transport/ofi/peers.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "base/hex.hpp"
#include "base/settings.hpp"
#include "transport/ofi/device.hpp"

namespace weft::transport::ofi {
namespace {

// Of the ten checks in a timeout.
constexpr int checks_per_timeout = 10, checks_until_probe = 2, checks_until_knock = 5, checks_until_failure = 8;

}  // namespace

ssize_t Peer::post() {
  const SendFrame& frame = device.frames.probe_frame();
  const iovec bytes{frame.memory, frame.length};
  void* descriptor = frame.descriptor;
  const fi_msg message{&bytes, &descriptor, 1, address, context()};
  return fi_sendmsg(device.domain.endpoint(), &message, FI_COMPLETION | FI_TRANSMIT_COMPLETE);
}

void Peer::on_completion(std::size_t /*length*/) {
  is_probed = false;
  was_heard = true;
}

Peer& Peers::operator[](EndpointName name) {
  if (const auto known = peers_.find(name); known != peers_.end()) return known->second;
  const fi_addr_t address = device_.domain.insert(device_.shared.directory.address_of(name));
  return peers_.try_emplace(name, device_, name, address).first->second;
}

std::chrono::milliseconds Peers::check_period() {
  return std::chrono::milliseconds(std::chrono::seconds(settings::host_timeout.number())) / checks_per_timeout;
}

void Peers::check() {
  for (auto& [name, peer] : peers_)
    if (peer.state != Peer::State::failed) check(peer);
}

void Peers::check(Peer& peer) {
  if (peer.was_heard.exchange(false)) {
    peer.state = Peer::State::connected;
    peer.silent_checks = 0;
    peer.knock.close();
  } else if (peer.is_probed && peer.silent_checks >= checks_until_knock && does_kernel_answer(peer)) {
    peer.silent_checks = 0;
  }
  if (!peer.is_probed && !peer.was_sent_to) return;
  if (++peer.silent_checks >= checks_until_probe && !peer.is_probed) {
    peer.is_probed = true;
    peer.was_sent_to = false;
    device_.post_later(peer);
  }
  if (peer.silent_checks >= checks_until_failure)
    device_.fail(peer, text("it has {} within {}={} seconds",
                            peer.state == Peer::State::connected ? "stopped answering" : "not answered",
                            settings::host_timeout.name, settings::host_timeout.number()));
}

// Over sockets a probe also waits for a rank that a debugger has stopped. Its kernel still accepts a connection then.
bool Peers::does_kernel_answer(Peer& peer) {
  if (!device_.shared.traits.uses_ip) return false;
  if (!peer.knock.is_open()) {
    const std::string bytes = from_hex(device_.shared.directory.address_of(peer.name));
    sockaddr_storage address{};
    const socklen_t size = bytes.copy(reinterpret_cast<char*>(&address), sizeof address);
    peer.knock = Descriptor(::socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (connect(peer.knock.number(), reinterpret_cast<const sockaddr*>(&address), size) != 0 && errno != EINPROGRESS)
      peer.knock.close();
  }
  if (pollfd call{peer.knock.number(), POLLOUT, 0}; poll(&call, 1, 0) <= 0) return false;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(peer.knock.number(), SOL_SOCKET, SO_ERROR, &error, &size);
  peer.knock.close();
  // Nothing listens for TCP on a UDP endpoint's port.
  return error == 0 || (error == ECONNREFUSED && device_.shared.traits.provider == "udp");
}

}  // namespace weft::transport::ofi
