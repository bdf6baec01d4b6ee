// One lane's end of shared memory: an inbox that every local rank may write to, and a ring from each of the busiest.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "transport/shm/outlet.hpp"

namespace weft::transport::shm {

// Only `ready_reader` may be called by several threads at once.
class Port {
 public:
  Port(Node& node, int lane);

  // It stays in place.
  Outlet& outlet_to(int local_rank);
  const Outlet* find_outlet(int local_rank) const { return outlets_[local_rank].get(); }

  // The first that has a packet, if any.
  ChannelReader* ready_reader() {
    ChannelReader *reader = readers_.data(), *const end = reader + reader_count_.load(std::memory_order_acquire);
    do {
      if (reader->has_packet()) return reader;
    } while (++reader != end);
    return nullptr;
  }

  // As ChannelReader::read, but `peer` is the peer.
  template <class Take>
  bool read(ChannelReader& reader, Take take) {
    return reader.read([&](Packet packet) {
      packet.peer = peers_[packet.peer];
      return take(packet);
    });
  }

  // `handle` takes each packet, and returns whether more from the same channel are wanted now.
  template <class Handle>
  void poll(Handle handle) {
    bool has_read = false;
    for (int i = 0; i < reader_count_.load(std::memory_order_relaxed); ++i) {
      bool wants_more = true;
      for (std::uint32_t n = 0; wants_more && n < Channel::slot_count && readers_[i].has_packet(); ++n) {
        has_read = read(readers_[i], [&](const Packet& packet) {
          if (packet.kind < first_transport_kind) [[likely]]
            wants_more = handle(packet);
          else
            on_ring_packet(packet.kind, packet.header[0], packet.header[1], handle);
          return true;
        });
      }
    }
    if (has_read) announce_room();
  }
  // After a read.
  void announce_room() {
    if (node_.has_sleepers()) [[unlikely]]
      wake_blocked_writers();
  }

 private:
  void wake_blocked_writers();
  [[gnu::cold]] void on_ring_packet(Kind kind, int index, int receiver,
                                    const std::function<bool(const Packet&)>& handle);

  Node& node_;
  const int* peers_;  // by local rank
  const int lane_;
  std::vector<std::unique_ptr<Outlet>> outlets_;
  std::atomic<int> reader_count_ = 1;
  std::array<ChannelReader, 1 + Rings::count> readers_;  // the inbox's, and then the rings'
};

}  // namespace weft::transport::shm
