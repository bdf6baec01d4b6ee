// The packets that two lanes exchange.
//
// A small message is one `eager` packet, paid for with credit that the receiver returns once it has taken the message.
// Any other message is an `offer`. When a receive matches it, the receiver copies what it can by itself, may ask the
// sender to `help`, and ends with `finish`, which names the bytes that must come through the transport as `data`.
// Over the network, a receiver may `fetch` the message instead, and a sender that cancels must ask it to `withdraw`.
// Over sockets, credit also pays for a `push`, whose bytes follow at once as a transfer.
#pragma once

#include <bit>

#include "messaging/message.hpp"
#include "transport/packet.hpp"

namespace weft::messaging {

enum class PacketKind : transport::Kind {
  eager,                           // header: Envelope; payload: the message
  offer,                           // header: Envelope; payload: Offer
  push,                            // header: Envelope; payload: ofi::Push
  help,                            // header: Pair; payload: Destination
  finish,                          // header: Pair; payload: Range
  data,                            // header: Progress, with the position; payload: bytes of the message
  written,                         // header: Progress, with the number of bytes that the sender has copied
  credit,                          // header: Progress, with the credit
  fetch,                           // header: Pair; payload: Transfer
  withdraw,                        // header: Envelope; payload: Offer
  withdrawn,                       // header: Pair
  released = transport::released,  // header: Release
};

inline PacketKind kind_of(const transport::Packet& packet) { return static_cast<PacketKind>(packet.kind); }
inline bool is_eager(const transport::Packet& message) { return kind_of(message) == PacketKind::eager; }
inline bool is_offer(const transport::Packet& message) { return kind_of(message) == PacketKind::offer; }

// Pointers in packets are used only by the process that they came from.
struct Pair {
  Send* send;
  Receive* receive;
};

struct Progress {
  Receive* receive;
  std::int64_t bytes;
};

struct Offer {
  Send* send;
  std::int64_t size;
  const std::byte* address;  // null if the sender will stream the bytes
  memory::Offset record;     // an OfferRecord; none over the network
  std::uint64_t serial;
};

struct Destination {
  std::byte* address;
  std::int64_t length;
};

struct Transfer {
  std::uint64_t ticket;
  std::int64_t length;
};

struct Release {
  Completion* operation;
  std::int64_t units;
};

struct Range {
  std::int64_t begin, end;

  std::int64_t length() const { return end - begin; }
};

template <class T>
transport::Header to_header(const T& value) {
  return std::bit_cast<transport::Header>(value);
}

template <class T>
T header_of(const transport::Packet& packet) {
  return std::bit_cast<T>(packet.header);
}

}  // namespace weft::messaging
