#include "transport/ofi/card_endpoint.hpp"

namespace weft::transport::ofi {
namespace {

Capabilities capabilities_of_card(const Device& device) {
  const Selection& selection = device.shared.selection;
  const bool has_rma = selection.info().caps & FI_RMA;
  return {.largest_payload = std::min<std::int64_t>(device.frames.frame_size - sizeof(Preamble), 64 * KiB),
          .largest_instant = 4 * KiB,
          .largest_buffered = 64 * KiB,
          .has_transfers = true,
          .has_rma = has_rma,
          .has_rdma = has_rma && device.shared.traits.has_hardware_rdma,
          .reaches_gpus = (selection.info().caps & FI_HMEM) != 0,
          .piece_size = piece_size_for(selection.pinning_budget())};
}

}  // namespace

CardEndpoint::CardEndpoint(Device& shared_device, int lane, OpenDevice open_device)
    : FabricEndpoint(capabilities_of_card(shared_device), shared_device, lane, std::move(open_device)) {}

bool CardEndpoint::try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                            OperationId id) {
  consider_moving();
  const std::lock_guard lock(device_->lock);
  Flow* const flow = open_flow(peer);
  return flow && try_send_alone(*flow, {kind, header, length, fill, id});
}

void CardEndpoint::start(const RemoteAccess& access, OperationId id) {
  const auto* const lease = static_cast<const DeviceLease*>(access.here.registration);
  Device& device = lease ? lease->device : *device_;
  const std::lock_guard lock(device.lock);
  device.rma.start(device.peers[{access.peer, access.there.owner}], access, {lane_, id},
                   lease ? &lease->entry : nullptr);
}

bool CardEndpoint::has_atomic(Atomic atomic) {
  const std::lock_guard lock(device_->lock);
  return device_->rma.has(atomic);
}

void CardEndpoint::start(const AtomicAccess& access, OperationId id) {
  const std::lock_guard lock(device_->lock);
  device_->rma.start(device_->peers[{access.peer, access.there.owner}], access, {lane_, id});
}

}  // namespace weft::transport::ofi
