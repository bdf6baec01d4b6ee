// A device's registered buffers. They carry packets, and are the bounce buffers of RDMA.
#pragma once

#include <deque>
#include <vector>

#include "transport/ofi/operation.hpp"
#include "transport/ofi/registry.hpp"
#include "transport/ofi/wire.hpp"

namespace weft::transport::ofi {

class Device;

class ReceiveFrame final : public Operation {
 public:
  ReceiveFrame(Device& device, std::byte* memory, void* descriptor)
      : device(device), memory(memory), descriptor(descriptor) {}

  ssize_t post() override;
  void on_completion(std::size_t length) override;
  bool recover_from(int error) override;

  Device& device;
  std::byte* const memory;
  void* const descriptor;
};

class SendFrame final : public Operation {
 public:
  SendFrame(Device& device, std::byte* memory, void* descriptor)
      : device(device), memory(memory), descriptor(descriptor) {}

  ssize_t post() override;
  void on_completion(std::size_t length) override;

  Device& device;
  std::byte* const memory;
  void* const descriptor;
  std::size_t length = 0;
  std::vector<OperationId> ids;  // of the claim's lane
};

class Frames {
 public:
  // Posts the receive frames.
  explicit Frames(Device& device);

  // Null if the peer holds its share. Slow peers cannot starve another: the pool grows to give each one frame.
  SendFrame* take(Peer& peer);
  void give_back(SendFrame& frame);
  // Ends the sends of the peer's frames, which the provider may keep.
  void abandon(const Peer& peer);

  // A frame that is a probe. Nothing writes to it, so all peers share it.
  const SendFrame& probe_frame() const { return sending_.front(); }

  // ofi_rxd mixes up two messages from one peer if either has several datagrams and the other is unexpected. So there
  // every message is a frame of one datagram.
  const bool are_datagrams;
  const std::size_t frame_size;

 private:
  template <class Frame>
  void add(std::deque<Frame>& frames, int count);
  void add_spares(int count);

  Device& device_;
  const int share_;
  int abandoned_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> memory_;
  std::deque<ReceiveFrame> receiving_;
  std::deque<SendFrame> sending_;
  std::vector<SendFrame*> spares_;
};

}  // namespace weft::transport::ofi
