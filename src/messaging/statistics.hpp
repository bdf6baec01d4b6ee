// What a lane counts. The messages of collectives and of MPI's own protocols are included.
#pragma once

#include <cstdint>

namespace weft::messaging {

struct Statistics {
  // These only grow.
  std::uint64_t messages_sent = 0, bytes_sent = 0, messages_by_rendezvous = 0;
  std::uint64_t messages_received = 0, bytes_received = 0, messages_unexpected = 0;
  // The queues, as they are now.
  std::uint64_t posted_length = 0, unexpected_length = 0, unexpected_bytes = 0;

  void count_sent(std::int64_t bytes) {
    ++messages_sent;
    bytes_sent += bytes;
  }
  void count_received(std::int64_t bytes) {
    ++messages_received;
    bytes_received += bytes;
  }
};

using Statistic = std::uint64_t Statistics::*;

}  // namespace weft::messaging
