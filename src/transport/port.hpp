// One lane's way to every peer: shared memory where that reaches, the network for the rest of the job, and
// sockets for other jobs.
#pragma once

#include "transport/ofi/network.hpp"
#include "transport/shm/port.hpp"
#include "transport/socket/links.hpp"

namespace weft::transport {

struct Route {
  static constexpr int by_network = -1, by_link = -2;

  int peer;
  int resident;  // or one of the above

  bool is_remote() const { return resident < 0; }
  std::int64_t largest_payload() const {
    return is_remote() ? ofi::Network::largest_payload : shm::Channel::largest_payload;
  }
  // A longer packet may be stuck here until this process polls again, so its sender should wait for its token.
  std::int64_t largest_instant() const { return resident == by_network ? 4096 : largest_payload(); }
};

// The ways beyond shared memory. Each is null until it is needed.
struct Outside {
  ofi::Network* network = nullptr;
  std::atomic<socket::Links*> links = nullptr;
  std::atomic<bool> is_in_use = false;
};

// Only `local().ready_reader()` may be called by several threads at once.
class Port {
 public:
  Port(shm::Node& node, const Outside& outside, int lane)
      : node_(node), shm_(node, lane), outside_(outside), lane_(lane) {}

  Route route_to(int peer) const {
    if (node_.reaches(peer)) return {peer, node_.placement().resident_of(peer)};
    return {peer, node_.placement().is_in_job(peer) ? Route::by_network : Route::by_link};
  }

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room now, which the
  // network may find out only after `fill` has run.
  template <class Fill>
  bool try_send(Route route, Kind kind, const Header& header, std::int64_t length, Fill fill, void* token = nullptr) {
    if (!route.is_remote()) return shm_.outlet_to(route.resident).try_send(kind, header, length, fill);
    return try_send_outside(route, kind, Header{header[0], header[1]}, length, std::ref(fill), token);
  }

  std::optional<std::uint64_t> receive_transfer(int peer, std::byte* first, std::int64_t length, void* token) {
    if (!node_.placement().is_in_job(peer)) return std::nullopt;
    return outside_.network->receive_transfer(peer, lane_, first, length, token);
  }
  void send_transfer(int peer, const std::byte* first, std::int64_t length, std::uint64_t ticket, void* token) {
    outside_.network->send_transfer(peer, lane_, first, length, ticket, token);
  }
  bool try_push(Route route, Kind kind, const Header& header, const std::byte* first, std::int64_t length,
                void* token) {
    return route.resident == Route::by_network &&
           outside_.network->try_push(route.peer, lane_, kind, header, first, length, token);
  }
  void receive_push(int peer, std::byte* first, ofi::Push push, void* token) {
    outside_.network->receive_push(peer, lane_, first, push, token);
  }
  void access_directly(const ofi::DirectAccess& access, void* token) {
    outside_.network->access_directly(access, lane_, token);
  }

  bool reaches_outside() const { return outside_.is_in_use.load(std::memory_order_relaxed); }
  shm::Port& local() { return shm_; }

  // `handle` takes each packet. These return whether there was one.
  template <class Handle>
  bool poll_network(Handle handle) {
    return poll(outside_.network, handle);
  }
  template <class Handle>
  bool poll_links(Handle handle) {
    return poll(outside_.links.load(std::memory_order_acquire), handle);
  }

 private:
  [[gnu::noinline]] bool try_send_outside(Route route, Kind kind, const Header& header, std::int64_t length,
                                          const std::function<void(std::byte*)>& fill, void* token) {
    return route.resident == Route::by_network
               ? outside_.network->try_send(route.peer, lane_, kind, header, length, fill, token)
               : outside_.links.load()->try_send(route.peer, lane_, kind, header, length, fill);
  }

  template <class Way, class Handle>
  bool poll(Way* way, Handle handle) {
    if (!way || !way->poll(lane_)) return false;
    while (const auto packet = way->next_packet(lane_)) handle(*packet);
    return true;
  }

  shm::Node& node_;
  shm::Port shm_;
  const Outside& outside_;
  const int lane_;
};

}  // namespace weft::transport
