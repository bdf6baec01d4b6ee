// One lane's endpoint on libfabric: what sockets and cards have in common.
//
// A lane starts on the shared device. If threads on different lanes keep taking turns there, it opens a device of its
// own, and tells each peer in its next packet. Packets are numbered for each lane, so the move reorders none.
#pragma once

#include <unordered_map>

#include "transport/ofi/device.hpp"
#include "transport/ofi/sequencer.hpp"

namespace weft::transport::ofi {

class DeviceLease final : public Registration {
 public:
  DeviceLease(Device& device, Registry::Entry& entry) : device(device), entry(entry), alive_(device.weak_from_this()) {}
  ~DeviceLease() override {
    if (alive_.expired()) return;
    const std::lock_guard lock(device.lock);
    device.registry.release(entry);
  }

  Device& device;
  Registry::Entry& entry;

 private:
  const std::weak_ptr<Device> alive_;
};

class FabricEndpoint : public Endpoint {
 public:
  // Returns null if the lane may have no device of its own.
  using OpenDevice = std::function<Device*()>;

  FabricEndpoint(const Capabilities& capabilities, Device& shared_device, int lane, OpenDevice open_device);

  bool poll(Handler& handler) override;
  Lease register_memory(const Region& region, Rights access) override;
  bool keeps_registered(const Region& region) override;
  std::optional<Ticket> start_receive(int peer, const Region& space, OperationId id) override;
  void start_send(int peer, const Region& data, Ticket ticket, OperationId id) override;

 protected:
  // A ticket is a tag. This bit says that the receive is on the lane's own device.
  static constexpr Ticket on_own_device = Ticket{1} << 63;

  // The lane's traffic with one peer.
  struct Flow {
    Peer* peer = nullptr;        // on the device in use; null until it is sent to there
    bool has_moved = false;      // the peer's lane has a device of its own
    bool knows_of_move = false;  // of this lane
    std::uint32_t next_number = Preamble::first_number;
    Sequencer sequencer;
    // Only for sockets.
    int last_burst = 0;
    std::uint64_t pushes = 0;
  };
  struct Outgoing {
    Kind kind;
    const Header& header;
    std::int64_t length;
    const Fill& fill;
    OperationId id;
  };

  // The endpoint that the peer's lane uses, as far as this one knows.
  EndpointName name_of(int peer) { return {peer, flows_[peer].has_moved ? lane_ : 0}; }
  // Before each packet, without the device's lock.
  void consider_moving();
  // With it. Null if the peer cannot be sent to now.
  Flow* open_flow(int peer);
  // Returns the packet's size. The caller counts it in `next_number` once it is sure to go.
  std::size_t write_packet(std::byte* memory, const Flow& flow, const Outgoing& packet) const;
  void append(SendFrame& frame, const Flow& flow, const Outgoing& packet) const;
  // A packet that the provider refuses stays with its sender, so that a peer that is not reading holds no frame.
  bool try_send_alone(Flow& flow, const Outgoing& packet);
  bool can_inject(std::int64_t length) const;

  Device& shared_device_;
  Device* device_;  // the one in use
  Shared& shared_;
  const int lane_;

 private:
  void poll_device(Device& device) const;
  void take_frame(std::span<const std::byte> frame, Handler& handler);

  OpenDevice open_device_;
  int contention_ = 0;
  unsigned polls_ = 0;
  std::unordered_map<int, Flow> flows_;  // only for peers that this lane has talked with
  std::vector<Event> events_;
};

}  // namespace weft::transport::ofi
