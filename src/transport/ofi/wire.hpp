// The format of a frame, which is one libfabric message: one packet or several, all of one lane.
#pragma once

#include "transport/packet.hpp"

namespace weft::transport::ofi {

// From now on the sender's lane has an endpoint of its own. The payload is its address.
inline constexpr Kind lane_moved = 255;
// It has no number and goes to no lane. Its completion tells its sender that the peer can be reached.
inline constexpr Kind probe = 254;

// What precedes a packet's payload.
struct Preamble {
  // Just short of the wrap, so that every busy pair crosses it. Far fewer than 2^32 packets can be on their way.
  static constexpr std::uint32_t first_number = UINT32_MAX - 32;

  static std::size_t padded_size(std::size_t length) { return sizeof(Preamble) + (length + 7) / 8 * 8; }
  const std::byte* payload() const { return reinterpret_cast<const std::byte*>(this + 1); }

  std::uint64_t key;  // the job's; a frame without it is dropped
  std::int32_t sender;
  std::uint32_t number;  // among the lane's packets to this peer, since providers may reorder them
  std::uint32_t length;
  std::uint16_t lane, kind;
  Header header;
};

}  // namespace weft::transport::ofi
