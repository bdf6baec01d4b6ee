// A context keeps one communicator's messages apart from all others. It is made by one process and never reused.
#pragma once

#include <cstdint>

#include "transport/packet.hpp"

namespace weft::messaging {

// A communicator has a context for each of these. `collective` is for the blocking ones.
enum class Traffic { user, collective, create_group, create_inter, partitioned, nonblocking, persistent };

using transport::service_lane;

// From the top: a number, the traffic, and the lane.
struct Context {
  static constexpr int lane_bits = 4, traffic_bits = 3;
  static_assert(1 << lane_bits == transport::lane_count);

  // The numbers that are the same in every job.
  enum Fixed : std::uint64_t { world, self, service, pgas, recovery };

  std::uint64_t value = 0;

  static constexpr Context make(std::uint64_t number, int lane) { return {number << traffic_bits << lane_bits | lane}; }
  // Whether the sources in its envelopes are peers, and not ranks.
  bool names_peers() const { return traffic() != Traffic::user && traffic() != Traffic::partitioned; }
  Traffic traffic() const { return static_cast<Traffic>((value >> lane_bits) % (1 << traffic_bits)); }
  int lane() const { return value % transport::lane_count; }
  Context on_lane(int number) const { return {value - lane() + number}; }
  constexpr std::uint64_t of(Traffic traffic) const { return value | static_cast<std::uint64_t>(traffic) << lane_bits; }
};

// The messages of revocation and agreement, which any process may get at any time.
inline constexpr Context recovery_context = Context::make(Context::recovery, 0);
inline constexpr std::uint64_t mail_context = recovery_context.of(Traffic::create_inter);

}  // namespace weft::messaging
