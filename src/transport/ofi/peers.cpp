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
  state = std::max(state, State::connected);
  needs_knock = device.shared.traits.uses_ip && device.shared.has_layer("ofi_rxm");
  if (!needs_knock) was_heard = true;
}

Peer& Peers::operator[](EndpointName name) {
  if (const auto known = peers_.find(name); known != peers_.end()) return known->second;
  const fi_addr_t address = device_.domain.insert(device_.shared.directory.address_of(name));
  return peers_.try_emplace(name, device_, name, address).first->second;
}

std::vector<Peer*> Peers::endpoints_of(int peer) {
  std::vector<Peer*> found;
  for (auto next = peers_.lower_bound({peer, 0}); next != peers_.end() && next->first.peer == peer; ++next)
    found.push_back(&next->second);
  return found;
}

std::chrono::milliseconds Peers::check_period() {
  return std::chrono::milliseconds(std::chrono::seconds(settings::host_timeout.number())) / checks_per_timeout;
}

void Peers::check() {
  constexpr int most_knocks = 32;
  knocks_left_ =
      most_knocks - std::ranges::count_if(peers_, [](const auto& entry) { return entry.second.knock.is_open(); });
  for (auto& [name, peer] : peers_)
    if (peer.state < Peer::State::unreachable) check(peer);
}

void Peers::check(Peer& peer) {
  const bool was_heard = peer.was_heard.exchange(false);
  const bool is_probe_late = peer.is_probed && peer.silent_checks >= checks_until_knock;
  const bool knocks = !was_heard && device_.shared.traits.uses_ip && (peer.needs_knock || is_probe_late);
  const Knock knock = knocks ? knock_at(peer) : Knock::unanswered;
  if (knock == Knock::not_made) return;
  if (was_heard) peer.state = Peer::State::connected;
  if (was_heard || knock == Knock::answered) {
    peer.silent_checks = 0;
    peer.needs_knock = false;
    peer.knock.close();
  }
  const bool is_tested = peer.is_probed || peer.needs_knock;
  if (!is_tested && !peer.was_sent_to) return;
  if (++peer.silent_checks >= checks_until_probe && !is_tested) {
    peer.is_probed = true;
    peer.was_sent_to = false;
    device_.submit(peer);
  }
  if (peer.silent_checks >= checks_until_failure)
    device_.fail(peer, text("it has {} within {}={} seconds",
                            peer.state == Peer::State::connected ? "stopped answering" : "not answered",
                            settings::host_timeout.name, settings::host_timeout.number()));
}

Peers::Knock Peers::knock_at(Peer& peer) {
  int error = 0;
  if (!peer.knock.is_open()) {
    if (knocks_left_ <= 0) return Knock::not_made;
    --knocks_left_;
    const std::string bytes = from_hex(device_.shared.directory.address_of(peer.name));
    sockaddr_storage address{};
    const socklen_t size = bytes.copy(reinterpret_cast<char*>(&address), sizeof address);
    peer.knock = Descriptor(::socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!peer.knock.is_open()) return Knock::not_made;
    if (connect(peer.knock.number(), reinterpret_cast<const sockaddr*>(&address), size) != 0 && errno != EINPROGRESS)
      error = errno;
  }
  if (error == 0) {
    if (pollfd call{peer.knock.number(), POLLOUT, 0}; poll(&call, 1, 0) <= 0) return Knock::unanswered;
    socklen_t size = sizeof error;
    getsockopt(peer.knock.number(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  peer.knock.close();
  // Nothing listens for TCP on a UDP endpoint's port.
  const bool is_answered = error == 0 || (error == ECONNREFUSED && device_.shared.traits.provider == "udp");
  return is_answered ? Knock::answered : Knock::unanswered;
}

}  // namespace weft::transport::ofi
