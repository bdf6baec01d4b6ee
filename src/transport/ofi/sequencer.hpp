// The wire format of packets, and the way from received frames to each lane's queue, in the order of sending.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "transport/packet.hpp"

namespace weft::transport::ofi {

// What precedes a packet's payload. A frame holds one packet or several.
struct Preamble {
  static constexpr std::uint32_t number_limit = 1 << 20;

  static std::size_t padded_size(std::size_t length) { return sizeof(Preamble) + (length + 7) / 8 * 8; }

  std::uint64_t key;  // the job's; anything without it is dropped
  std::int32_t sender;
  std::uint32_t number : 20, lane : 4, kind : 8;  // packets to a peer are numbered, since providers may reorder them
  std::uint64_t length;
  Header header;
};

struct Delivery {
  Packet packet;
  void* frame = nullptr;        // which is free again after this packet
  std::vector<std::byte> copy;  // of the payload, unless that still lies in a frame
};

class Sequencer {
 public:
  explicit Sequencer(std::uint64_t key) : key_(key) {}

  std::deque<Delivery>& queue(int lane) { return queues_[lane]; }
  std::uint64_t packets_received() const { return packets_received_; }

  // Returns whether deliveries refer to the frame, which the last of them then names. That is so only if `ready_lane`,
  // which is about to empty its queue, can take them all at once: a frame that waited for another lane or an earlier
  // packet could starve the endpoint.
  bool unpack(void* frame, const std::byte* bytes, std::size_t size, int ready_lane) {
    const Preamble* last = nullptr;
    bool stays = true;
    for_each_packet(bytes, size, [&](const Preamble& preamble) {
      const std::uint32_t due = last ? (last->number + 1) % Preamble::number_limit : sources_[preamble.sender].next;
      stays &= preamble.number == due && preamble.lane == ready_lane;
      last = &preamble;
    });
    for_each_packet(bytes, size, [&](const Preamble& preamble) {
      const auto* payload = reinterpret_cast<const std::byte*>(&preamble + 1);
      Delivery delivery{{preamble.sender, static_cast<Kind>(preamble.kind), preamble.header, payload,
                         static_cast<std::int64_t>(preamble.length)},
                        stays && &preamble == last ? frame : nullptr};
      if (!stays) {
        delivery.copy.assign(payload, payload + preamble.length);
        delivery.packet.payload = delivery.copy.data();
      }
      add(sources_[preamble.sender], preamble, std::move(delivery));
    });
    return stays && last;
  }

 private:
  template <class Visit>
  void for_each_packet(const std::byte* bytes, std::size_t size, Visit visit) const {
    for (std::size_t position = 0; position + sizeof(Preamble) <= size;) {
      const auto& preamble = *reinterpret_cast<const Preamble*>(bytes + position);
      if (preamble.key != key_ || preamble.length > size - position - sizeof preamble) return;
      visit(preamble);
      position += Preamble::padded_size(preamble.length);
    }
  }

  struct Source {
    std::uint32_t next = 0;
    std::map<std::uint32_t, std::pair<int, Delivery>> early;  // by number, with the lane
  };

  void add(Source& source, const Preamble& preamble, Delivery delivery) {
    ++packets_received_;
    if (preamble.number != source.next) {
      source.early[preamble.number] = {static_cast<int>(preamble.lane), std::move(delivery)};
      return;
    }
    queues_[preamble.lane].push_back(std::move(delivery));
    while (auto entry = source.early.extract(source.next = (source.next + 1) % Preamble::number_limit))
      queues_[entry.mapped().first].push_back(std::move(entry.mapped().second));
  }

  const std::uint64_t key_;
  std::uint64_t packets_received_ = 0;
  std::unordered_map<int, Source> sources_;
  std::array<std::deque<Delivery>, lane_count> queues_;
};

}  // namespace weft::transport::ofi
