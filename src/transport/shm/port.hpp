// One lane's end of shared memory: an inbox that every rank may write to, and a ring from each of the busiest.
#pragma once

#include <vector>

#include "transport/shm/channel.hpp"
#include "transport/shm/node.hpp"

namespace weft::transport::shm {

// Only `has_packet` may be called by several threads at once.
class Port {
 public:
  Port(Node& node, int lane);

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room now.
  template <class Fill>
  bool try_send(int resident, Kind kind, const Header& header, std::int64_t length, Fill fill) {
    Route& route = routes_[resident];
    if (route.packets_until_ring >= 0) [[unlikely]]
      improve(route, resident);
    if (!route.writer.try_write(node_.self(), kind, header, length, fill)) return false;
    node_.resident(resident).doorbell.ring();
    return true;
  }

  bool has_packet() const {
    const int count = reader_count_.load(std::memory_order_acquire);
    for (int i = 0; i < count; ++i)
      if (readers_[i].has_packet()) return true;
    return false;
  }

  // `handle` takes each packet, and returns whether more from the same channel are wanted now.
  template <class Handle>
  void poll(Handle handle) {
    for (int i = 0; i < reader_count_.load(std::memory_order_relaxed); ++i) {
      bool wants_more = true;
      for (std::uint32_t n = 0; wants_more && n < Channel::slot_count && readers_[i].has_packet(); ++n) {
        readers_[i].read([&](Packet packet) {
          if (packet.kind == open_ring) return add_reader(packet.header[0]);
          packet.peer = peers_[packet.peer];
          wants_more = handle(packet);
        });
      }
    }
  }

 private:
  // The cap keeps a rank's memory and polling time from growing with the node.
  static constexpr int most_rings = 32;

  struct Route {
    ChannelWriter writer;
    int packets_until_ring = 16;  // negative once the choice is final
    memory::Offset ring = 0;      // allocated but not yet announced
  };

  memory::Offset inbox_of(int resident);
  void improve(Route& route, int resident);
  void add_reader(memory::Offset channel);

  Node& node_;
  const int* peers_;  // by resident
  int lane_;
  std::vector<Route> routes_;
  std::atomic<int> reader_count_ = 0;
  std::array<ChannelReader, 1 + most_rings> readers_;
};

}  // namespace weft::transport::shm
