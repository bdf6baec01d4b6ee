// One lane's way to every peer: shared memory where that reaches, and the network elsewhere.
#pragma once

#include "transport/ofi/network.hpp"
#include "transport/shm/port.hpp"

namespace weft::transport {

struct Route {
  int peer;
  int resident;  // negative if the peer is reached by the network

  bool is_remote() const { return resident < 0; }
  std::int64_t largest_payload() const {
    return is_remote() ? ofi::Network::largest_payload : shm::Channel::largest_payload;
  }
  // A longer packet may be stuck here until this process polls again, so its sender should wait for its token.
  std::int64_t largest_instant() const { return is_remote() ? 4096 : largest_payload(); }
};

// Only `has_local_packet` may be called by several threads at once.
class Port {
 public:
  // `network` is null if shared memory reaches every peer.
  Port(shm::Node& node, ofi::Network* network, int lane)
      : node_(node), shm_(node, lane), network_(network), lane_(lane) {}

  Route route_to(int peer) const { return {peer, node_.reaches(peer) ? node_.placement().resident_of(peer) : -1}; }

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room now.
  template <class Fill>
  bool try_send(Route route, Kind kind, const Header& header, std::int64_t length, Fill fill, void* token = nullptr) {
    if (!route.is_remote()) return shm_.try_send(route.resident, kind, header, length, fill);
    return network_->try_send(route.peer, lane_, kind, Header{header[0], header[1]}, length, std::ref(fill), token);
  }

  std::optional<std::uint64_t> receive_transfer(int peer, std::byte* first, std::int64_t length, void* token) {
    return network_->receive_transfer(peer, lane_, first, length, token);
  }
  void send_transfer(int peer, const std::byte* first, std::int64_t length, std::uint64_t ticket, void* token) {
    network_->send_transfer(peer, lane_, first, length, ticket, token);
  }

  bool has_network() const { return network_ != nullptr; }
  bool has_local_packet() const { return shm_.has_packet(); }

  // `handle` takes each packet, and returns whether more from the same sender are wanted now.
  template <class Handle>
  void poll_local(Handle handle) {
    shm_.poll(handle);
  }
  // Returns whether there was a packet.
  template <class Handle>
  bool poll_network(Handle handle) {
    if (!network_->poll(lane_)) return false;
    while (const auto packet = network_->next_packet(lane_)) handle(*packet);
    return true;
  }

 private:
  shm::Node& node_;
  shm::Port shm_;
  ofi::Network* const network_;
  const int lane_;
};

}  // namespace weft::transport
