// The rings that a rank receives through. They are one budget for all of its lanes, and senders take turns with them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>

#include "memory/arena.hpp"

namespace weft::transport::shm {

// It lies in shared memory, where all zero bytes is its first state.
struct Rings {
  // The cap keeps a rank's memory and polling time from growing with the node.
  static constexpr int count = 32;

  // Only a sender sets `holder`, from nobody to itself. Only the receiver clears it, once it has read the sender's last
  // packet. So a ring has one writer at a time, and the next one goes on where that one stopped.
  struct Ring {
    struct alignas(4) Holder {
      bool operator==(const Holder&) const = default;

      std::uint16_t local_rank;
      std::uint8_t lane;
      bool is_somebody;
    };

    std::atomic<memory::Offset> channel;  // made by the first holder, and never freed
    std::atomic<Holder> holder;
    std::atomic<bool> is_recalled;                 // the holder has been asked to give it back
    std::atomic<std::uint32_t> packets_at_census;  // a ring that has carried none since is idle
  };

  std::array<Ring, count> rings;
  std::atomic<std::chrono::steady_clock::time_point> last_census;
};

}  // namespace weft::transport::shm
