// Runs an MPI program on thousands of ranks in one process. All of Weft is real, shared memory too, but for the
// launcher and the network.
//
// Ranks are fibers, and each has its own copy of the library's one global. Only the network takes time. A message waits
// for its sender's gap and for its node's link, travels for the latency, and waits for the other node's link.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "transport/network.hpp"

namespace simulator {

using weft::transport::Costs;

struct Counts {
  double time = 0;              // until the last rank was done, in nanoseconds
  std::int64_t node_bytes = 0;  // the most that one node sent, or received
  std::int64_t peers = 0;       // the most ranks of other nodes that one rank sent to
  std::int64_t scratch = 0;     // the most by which one rank's heap grew meanwhile
  std::int64_t heap = 0;        // the most that one rank had on it afterwards
};

// `nodes` has each rank's. Calls `program` on every rank, after MPI_Init. It can be called once in a process.
void run(const std::vector<int>& nodes, const std::function<void()>& program);

// Collective. All ranks begin `step` at the same moment, on an idle network with these costs.
Counts measure(const Costs& costs, const std::function<void()>& step);

}  // namespace simulator
