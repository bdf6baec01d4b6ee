// The contract of what reaches the job's peers beyond shared memory: libfabric, or a simulation of it.
#pragma once

#include <chrono>
#include <vector>

#include "transport/endpoint.hpp"

namespace weft::transport {

struct FrameCounts {
  std::uint64_t sent = 0, received = 0;
};

// What a thread that slept on the endpoints' descriptors could count on, from the best to the worst.
enum class Readiness {
  will_wake,
  unknown,  // something may need a poll without a descriptor's showing it
  has_work,
};

// Rough times in nanoseconds, by which collectives choose their algorithms. They are the same on all of a job's ranks.
struct Costs {
  double latency;  // of a message
  double gap;      // between one rank's messages
  double byte;     // on a node's link
};
inline constexpr Costs costs_of_sockets{15'000, 4'000, 0.4}, costs_of_cards{2'000, 300, 0.08};

// Safe for threads. Transports has the meaning of the functions that it passes on.
class Network {
 public:
  virtual ~Network() = default;

  virtual Endpoint& endpoint(int lane) = 0;
  virtual Costs costs() const = 0;

  // A simulation's ranks take turns on one thread, and have no other. A wait with nothing to do calls `yield`, which
  // returns when a packet has come or the doorbell has rung.
  virtual bool is_simulated() const { return false; }
  virtual void yield() {}

  virtual unsigned lanes_with_events() const { return 0; }
  virtual bool is_busy() const { return false; }
  virtual FrameCounts count_frames() const { return {}; }
  virtual Readiness prepare_to_sleep(std::vector<int>& /*descriptors*/) { return Readiness::will_wake; }
  virtual void check_peers() {}
  virtual std::chrono::milliseconds check_period() const { return {}; }
  virtual void abandon(int /*peer*/) {}
  virtual void wind_down() {}
  virtual void add_stable_memory(const Region& /*block*/) {}
  virtual void remove_stable_memory(std::byte* /*first*/) {}
};

}  // namespace weft::transport
