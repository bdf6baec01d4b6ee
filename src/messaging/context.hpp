// A context keeps one communicator's messages apart from all others. It is made by one process and never reused.
#pragma once

#include <cstdint>

#include "transport/packet.hpp"

namespace weft::messaging {

// A communicator has a context for each of these.
enum class Traffic { user, collective, create_group, create_inter, partitioned };

// From the top: the peer that made it, that peer's count of contexts, the traffic, and the lane.
struct Context {
  static constexpr int lane_bits = 4, traffic_bits = 3, count_bits = 33;
  static_assert(1 << lane_bits == transport::lane_count);

  std::uint64_t value = 0;

  static Context make(std::uint64_t peer, std::uint64_t count, int lane) {
    return {(peer << count_bits | count) << traffic_bits << lane_bits | lane};
  }
  int lane() const { return value % transport::lane_count; }
  Context on_lane(int number) const { return {value - lane() + number}; }
  std::uint64_t of(Traffic traffic) const { return value | static_cast<std::uint64_t>(traffic) << lane_bits; }
};

}  // namespace weft::messaging
