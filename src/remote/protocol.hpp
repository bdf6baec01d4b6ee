// What an origin asks of a target whose memory it cannot reach by itself.
//
// A request is one small active message. What does not fit in it follows as ordinary messages under the request's own
// tag: the layout, and then the operand in pieces. Each piece of an answer comes under that tag too, and is empty if
// the access was out of range. A target carries out each origin's requests in order, so the answer to a flush vouches
// for all before it.
//
// For the same reason a tag may be used again while an old access still has it: both sides send and receive under it in
// the order of the requests. Only a request for a lock lets later ones pass. Its tag is the id of the thread that
// waits for the answer, which no other request can have meanwhile.
#pragma once

#include "datatype/gpu/gpus.hpp"
#include "messaging/context.hpp"
#include "messaging/message.hpp"
#include "remote/accumulate.hpp"
#include "transport/region.hpp"

namespace weft::remote {

inline const messaging::Context service_context =
    messaging::Context::make(messaging::Context::service, messaging::service_lane);

inline constexpr int first_ordered_tag = 1 << 22;  // Linux's PID_MAX_LIMIT, which is above every thread's id
inline constexpr std::int64_t largest_request = 4096;

inline messaging::Envelope request_envelope(int origin) {
  return {service_context.of(messaging::Traffic::create_inter), origin, 0};
}
inline messaging::Envelope to_target(int origin, int tag) {
  return {service_context.of(messaging::Traffic::collective), origin, tag};
}
inline messaging::Envelope to_origin(int target, int tag) {
  return {service_context.of(messaging::Traffic::create_group), target, tag};
}

// How the network card reaches a range of a rank's memory, if it does. It can be sent.
struct Key {
  bool covers(std::uintptr_t address) const { return low <= address && address < high; }
  transport::RemoteRegion at(std::uintptr_t address) const {
    return region.at(static_cast<std::int64_t>(address - low));
  }

  std::uintptr_t low, high;
  bool is_registered;
  transport::RemoteRegion region;
};

// What an origin must know of a rank's part of a window. It can be sent.
struct Description {
  std::byte* base = nullptr;  // in this process if it is mapped, and otherwise in its owner
  std::int64_t size = 0, unit = 1;
  std::optional<transport::RemoteRegion> key;
  // Only its owner can tell whether an access is in bounds, or whether it goes to a GPU.
  bool is_opaque = false;
};

// Some bytes of a target's memory.
struct Place {
  // In the target's own process: the bytes on their GPU, if they are on one.
  Buffer located(datatype::Gpus& gpus) const {
    const auto base = reinterpret_cast<std::uintptr_t>(data.base);
    return data.layout ? gpus.locate(data, low - base, high - base) : gpus.locate(data.base, data.size);
  }

  // For addresses that are offsets, all in one of the arena's segments.
  Place within(memory::Arena& arena) const {
    const std::uintptr_t shift = reinterpret_cast<std::uintptr_t>(arena.at(low)) - low;
    return {{datatype::displace(data.base, shift), data.size, data.layout, data.extent}, low + shift, high + shift};
  }

  Buffer data;
  std::uintptr_t low, high;  // the addresses that they lie between
};

struct Request {
  enum class Kind : std::uint8_t { put, get, accumulate, get_accumulate, find_key, describe, lock, unlock, flush };

  std::uint64_t window;
  Kind kind;
  LockMode mode;
  bool is_whole;      // the layout and the operand follow in the same message
  bool is_confirmed;  // a write is answered too
  int tag;
  Accumulate accumulate;
  std::byte* base;
  std::uintptr_t low, high;
  std::int64_t length, extent;
  std::int64_t layout_size;  // in bytes; zero if the bytes are adjacent
  std::int64_t piece;        // of `length`

  std::int64_t operand_size(std::int64_t part) const {
    return kind == Kind::put ? part : is_accumulate() ? accumulate.operand_size(part) : 0;
  }
  bool is_accumulate() const { return kind == Kind::accumulate || kind == Kind::get_accumulate; }
  bool fetches() const { return kind == Kind::get || kind == Kind::get_accumulate; }
};

}  // namespace weft::remote
