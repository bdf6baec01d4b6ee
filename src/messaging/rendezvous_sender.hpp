// The sender's side of messages that wait until a receive matches: large ones, synchronous ones, and those without
// credit. protocol.hpp has the packets, and the methods that move the bytes.
#pragma once

#include "messaging/outbox.hpp"

namespace weft::memory::gpu {
class Lease;
}

namespace weft::messaging {

class RendezvousSender {
 public:
  RendezvousSender(transport::Transports& transports, Outbox& outbox, Callbacks& callbacks);
  ~RendezvousSender();

  void start(Send& send);
  // Cancels the send unless a receive has claimed it. Between local ranks that needs nothing from the receiver.
  void cancel(Send& send);

  void on_clear_to_send(const transport::Packet& packet);
  void on_help(const transport::Packet& packet);
  void on_finish(const transport::Packet& packet);
  void on_cancelled(const transport::Packet& packet);

  std::uint64_t requests_made() const { return requests_made_; }
  bool has_open_requests() const { return open_requests_ > 0; }
  // For a rank that receives from itself.
  const Buffer& data_of(OperationId send) { return entries_[send].send->data; }

 private:
  // A send, or one piece of it.
  struct Entry {
    Send* send;  // null once it is cancelled
    RequestToSend request;
    transport::Lease lease;
    std::unique_ptr<memory::gpu::Lease> packed_on_gpu;
    OperationId whole = 0;  // of a piece
    // Of a send in pieces.
    OperationId receive = 0;
    Range unsent{};
    int open_pieces = 0;
  };

  void prepare_locally(Entry& entry, const transport::Route& route);
  static void prepare_remotely(Entry& entry, const transport::Route& route);
  void send_pieces(OperationId id);
  Entry retire(OperationId id);
  void finish(OperationId id);

  transport::shm::Node& node_;
  transport::shm::KernelCopy& kernel_;
  Outbox& outbox_;
  Callbacks& callbacks_;
  IdTable<Entry> entries_;
  std::uint64_t requests_made_ = 0, open_requests_ = 0;
};

}  // namespace weft::messaging
