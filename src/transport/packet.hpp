// What a transport carries. Packets from one lane to one peer arrive in the order in which they were sent.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::transport {

// Lanes are independent streams between the same processes, so that threads need not share one.
inline constexpr int lane_count = 16;
// One is kept for one-sided access, which a thread of the library may serve.
inline constexpr int service_lane = lane_count - 1;

// The header means nothing to a transport, and nor does the kind, below those that it keeps for itself.
using Kind = std::uint8_t;
using Header = std::array<std::uint64_t, 2>;
inline constexpr Kind first_transport_kind = 250;

// Valid only while its handler runs.
struct Packet {
  int peer;
  Kind kind;
  Header header;
  const std::byte* payload;
  std::int64_t length;

  template <class T>
  T payload_as() const {
    T value;
    std::memcpy(&value, payload, sizeof value);
    return value;
  }
};

}  // namespace weft::transport
