// A lane's endpoint on a provider that runs over the kernel's sockets.
//
// There each frame costs system calls on both sides, so a burst of packets is batched into one. And a round trip is
// long, so a middling message is pushed without asking. It has no RMA: that would be no faster, and strangers could use
// it.
#pragma once

#include "transport/ofi/burst.hpp"
#include "transport/ofi/fabric_endpoint.hpp"

namespace weft::transport::ofi {

class SocketEndpoint final : public FabricEndpoint {
 public:
  SocketEndpoint(Device& shared_device, int lane, OpenDevice open_device);

  bool try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                OperationId id) override;
  bool poll(Handler& handler) override;
  bool try_push(int peer, Kind kind, const Header& header, const Region& data, OperationId id) override;
  void receive_push(int peer, const Region& space, Ticket ticket, OperationId id) override;

 private:
  // With the device's lock.
  void send_batch();
  std::uint64_t tag_for_push(const Flow& flow) const;

  Burst burst_;
  SendFrame* batch_ = nullptr;  // the frame that is being filled, on the device in use
};

}  // namespace weft::transport::ofi
