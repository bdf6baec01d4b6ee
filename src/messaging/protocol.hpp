// The packets that two lanes exchange. They name operations by their ids in the tables of the side that started them.
//
// A small message is one `eager` packet, paid for with credit that the receiver returns once it has taken the message.
// Credit also pays for a middling message's `push`, whose bytes follow at once: as a transfer where a round trip is
// long, and as `data` packets where a ring has room for them all.
//
// Any other message is a rendezvous, which begins with a `request_to_send`. When a receive matches that, the receiver
// either copies all the bytes by itself and says `finish`, or says `clear_to_send` and how the rest should come.
#pragma once

#include <bit>

#include "messaging/message.hpp"
#include "transport/endpoint.hpp"

namespace weft::messaging {

using transport::OperationId;

enum class PacketKind : transport::Kind {
  // These have an Envelope as their header.
  eager,            // payload: the message
  request_to_send,  // payload: RequestToSend
  push,             // payload: transport::Push
  buffered,         // payload: Buffered. Never sent: it takes the place of one of the last two among the unexpected.
  cancel,           // payload: the RequestToSend again
  // These have a Pair.
  clear_to_send,  // payload: ClearToSend
  piece,          // payload: Piece. It is answered by a `finish` of its own.
  help,           // payload: Destination. The sender, too, should copy.
  finish,
  cancelled,
  // These have a Progress.
  data,     // with the position, and no receive if it is of the last push. Payload: bytes of the message.
  written,  // with the number of bytes that the sender has copied
  credit,   // with the credit
};

inline PacketKind kind_of(const transport::Packet& packet) { return static_cast<PacketKind>(packet.kind); }
inline bool is_eager(const transport::Packet& packet) { return kind_of(packet) == PacketKind::eager; }
inline bool is_request(const transport::Packet& packet) { return kind_of(packet) == PacketKind::request_to_send; }
inline bool has_envelope(const transport::Packet& packet) { return kind_of(packet) <= PacketKind::cancel; }

struct Pair {
  OperationId send, receive;
};

struct Refusal {
  OperationId send;
  Ending reason;
  std::array<std::byte, 7> padding{};
};

struct Progress {
  OperationId receive;
  std::int64_t bytes;
};

// How a rendezvous moves its bytes.
enum class Method : std::uint8_t {
  stream,    // as `data` packets, which the sender packs while the receiver unpacks. It always works.
  copy,      // by the kernel, between two local ranks
  read,      // by the receiver's RDMA
  pieces,    // the same, while the sender registers one piece after another
  transfer,  // by the endpoint's send and receive
};

// It fits into one slot of a channel.
struct RequestToSend {
  transport::RemoteRegion remote_region() const { return {key, address, owner}; }

  OperationId send;
  std::int64_t size;
  std::uint64_t address;  // for `copy` or `read`
  union {
    memory::Offset record;  // a SendRecord, between local ranks
    std::uint64_t key;
  };
  std::uint8_t owner;
  Method method;       // the best that the sender can do
  bool is_local;       // there is a record
  bool is_bufferable;  // a small standard send, which a program may count on to return before it is received
  bool lacks_credit;   // and so would have left by itself with more
};

struct Range {
  std::int64_t begin, end;

  std::int64_t length() const { return end - begin; }
};

struct ClearToSend {
  Method method;
  Range range;
  transport::Ticket ticket;
};

struct Piece {
  Range range;
  transport::RemoteRegion region;
};

struct Destination {
  std::byte* address;
  std::int64_t length;
};

struct Buffered {
  OperationId receive;
  std::int64_t size;
  bool is_paid;  // with credit
};

template <class T>
transport::Header to_header(const T& value) {
  return std::bit_cast<transport::Header>(value);
}

template <class T>
T header_of(const transport::Packet& packet) {
  return std::bit_cast<T>(packet.header);
}

// Of a contiguous buffer.
inline transport::Region region_of(const Buffer& buffer) { return {buffer.base, buffer.size}; }

}  // namespace weft::messaging
