// A lane's endpoint on a network card: each packet leaves at once, and memory is reached by RDMA.
#pragma once

#include "transport/ofi/fabric_endpoint.hpp"

namespace weft::transport::ofi {

class CardEndpoint final : public FabricEndpoint {
 public:
  CardEndpoint(Device& shared_device, int lane, OpenDevice open_device);

  bool try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                OperationId id) override;
  void start(const RemoteAccess& access, OperationId id) override;
  bool has_atomic(Atomic atomic) override;
  void start(const AtomicAccess& access, OperationId id) override;
};

}  // namespace weft::transport::ofi
