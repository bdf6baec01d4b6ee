// The sender's side of messages that wait until a receive matches: large ones, synchronous ones, and those without
// credit. protocol.hpp has the packets, and the methods that move the bytes.
#pragma once

#include "messaging/outbox.hpp"

namespace weft::memory::gpu {
class Chunk;
class Lease;
}  // namespace weft::memory::gpu

namespace weft::messaging {

class RendezvousSender {
 public:
  RendezvousSender(transport::Transports& transports, Outbox& outbox, Callbacks& callbacks);
  ~RendezvousSender();

  // Whether a large message to a local rank goes quicker through shared memory than by the kernel's one copy.
  bool prefers_ring(const Send& send);
  void start(Send& send, bool prefers_ring);
  // Cancels the send unless a receive has claimed it. Between local ranks that needs nothing from the receiver.
  void cancel(Send& send);
  // The sends to the peer fail.
  void lose(int peer);

  void on_clear_to_send(const transport::Packet& packet);
  void on_help(const transport::Packet& packet);
  void on_finish(const transport::Packet& packet);
  void on_cancelled(const transport::Packet& packet);

  std::uint64_t requests_made() const { return requests_made_; }
  bool has_open_requests() const { return open_requests_ > 0; }
  // Whether a peer on another node will need more of this side.
  bool has_far_work() const { return far_requests_ > 0; }
  // For a rank that receives from itself.
  const Buffer& data_of(OperationId send) { return entries_[send].send->data; }

 private:
  // A send, or one piece of it.
  struct Entry {
    Send* send;  // null once it is cancelled
    int peer;
    RequestToSend request;
    transport::Lease lease;
    std::unique_ptr<memory::gpu::Lease> packed_on_gpu;
    // Of a piece.
    OperationId whole = 0;
    std::shared_ptr<memory::gpu::Chunk> staged;  // if the send is on a GPU
    // Of a send in pieces.
    OperationId receive = 0;
    Range unsent{};
    int open_pieces = 0;
    bool is_in_transfer = false;  // its endpoint will end it
  };

  static bool is_far_work(const RequestToSend& request) { return !request.is_local && request.method != Method::read; }
  void prepare_locally(Entry& entry, const transport::Route& route, bool prefers_ring);
  static void prepare_remotely(Entry& entry, const transport::Route& route);
  void send_pieces(OperationId id);
  bool try_send_piece(OperationId id);
  Entry retire(OperationId id);
  void finish(OperationId id);

  transport::shm::Node& node_;
  transport::shm::KernelCopy& kernel_;
  Outbox& outbox_;
  Callbacks& callbacks_;
  IdTable<Entry> entries_;
  std::uint64_t requests_made_ = 0, open_requests_ = 0, far_requests_ = 0;
};

}  // namespace weft::messaging
