// The receiver's RDMA into a buffer on a GPU: straight there if the card can reach it, and else through pinned chunks.
#pragma once

#include <deque>

#include "messaging/gpu_transfers.hpp"
#include "messaging/outbox.hpp"

namespace weft::messaging {

class GpuRead {
 public:
  GpuRead(Outbox& outbox, Callbacks& callbacks, int peer, const Buffer& space, const Piece& piece);

  // Never waits. Returns whether the bytes are where the GPU sees them, or will never come.
  bool advance();

 private:
  struct Part {
    Range range;
    std::unique_ptr<memory::gpu::Chunk> chunk;  // null if it goes straight
    bool has_come = false;
  };

  void start_part();

  Outbox& outbox_;
  Callbacks& callbacks_;
  const int peer_;
  transport::Endpoint& endpoint_;
  datatype::Gpu& gpu_;
  const Buffer space_;
  const Piece piece_;
  std::int64_t next_ = piece_.range.begin;
  std::optional<transport::Region> direct_;
  transport::Lease lease_;
  // Before a direct read, the program's earlier work. At the end, this one's own.
  std::optional<memory::gpu::Milestone> awaited_;
  std::deque<Part> parts_;
};

}  // namespace weft::messaging
