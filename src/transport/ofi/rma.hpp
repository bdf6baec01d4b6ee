// Gets, puts and atomics by the card.
//
// An access moves in pieces, and the next is registered while the last one travels. A small piece, or one that cannot
// be registered, goes through a frame as its bounce buffer. So an access never fails for want of pinned memory.
#pragma once

#include <list>
#include <unordered_map>
#include <variant>

#include "transport/ofi/operation.hpp"
#include "transport/ofi/registry.hpp"

namespace weft::transport::ofi {

class Device;

std::int64_t piece_size_for(std::int64_t pinning_budget);

class Rma {
 public:
  explicit Rma(Device& device);
  ~Rma();

  bool has(Atomic atomic) const;
  // With `registered`, which outlives it, no piece is registered or copied.
  void start(Peer& peer, const std::variant<RemoteAccess, AtomicAccess>& access, Claim claim,
             Registry::Entry* registered = nullptr);
  // Ends the peer's accesses.
  void abandon(Peer& peer);
  // Starts the pieces for which there is room now.
  void advance() {
    if (!queues_.empty()) advance_queues();
  }

 private:
  struct Job;
  class Piece;
  // Each peer has its own, so that a slow one holds up no other.
  struct Queue {
    std::list<Job> waiting, started;
    int open_pieces = 0;
  };

  void advance_queues();
  void advance(Peer& peer, Queue& queue);
  bool try_start_piece(Peer& peer, Queue& queue, Job& job);

  Device& device_;
  std::unordered_map<Peer*, std::unique_ptr<Queue>> queues_;  // only while they have jobs
  std::vector<std::unique_ptr<Queue>> abandoned_;
};

}  // namespace weft::transport::ofi
