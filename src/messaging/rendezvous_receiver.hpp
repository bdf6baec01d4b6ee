// The receiver's side of a rendezvous. It takes the sender's method if its own buffer allows, and else has the bytes
// streamed.
#pragma once

#include "messaging/incoming.hpp"
#include "messaging/rendezvous_sender.hpp"

namespace weft::messaging {

class RendezvousReceiver {
 public:
  RendezvousReceiver(transport::Transports& transports, Outbox& outbox, Callbacks& callbacks, Incoming& incoming,
                     RendezvousSender& sender);

  // A request is accepted only after it has been claimed, which fails if its sender has cancelled it.
  bool is_open(const RequestToSend& request);
  bool claim(const RequestToSend& request);
  void accept(Receive& receive, int peer, const RequestToSend& request);
  // Returns the id of the unexpected buffer.
  OperationId accept_into_buffer(int peer, const RequestToSend& request);

  void on_piece(const transport::Packet& packet);

 private:
  bool try_copy_to_gpu(OperationId id, const transport::Route& route, const RequestToSend& request,
                       std::int64_t length);
  // `has_come` is polled.
  void finish_when(int peer, Pair pair, std::int64_t length, std::function<bool()> has_come);
  void fetch(OperationId id, const transport::Route& route, const RequestToSend& request, std::int64_t length);
  Range copy(OperationId id, const transport::Route& route, const RequestToSend& request, std::int64_t length);
  void read(int peer, Pair pair, const Piece& piece);

  transport::shm::Node& node_;
  transport::shm::KernelCopy& kernel_;
  Outbox& outbox_;
  Callbacks& callbacks_;
  Incoming& incoming_;
  RendezvousSender& sender_;
};

}  // namespace weft::messaging
