// Messages that wait at the sender until a receive matches: large ones, synchronous ones, and those without credit.
//
// Within a node the kernel copies between the two buffers, where it may. One side takes chunks from the front and
// the other from the back, so both copy at once, and the receiver finishes alone if the sender is busy. Otherwise the
// sender streams the bytes through the transport, packing while the receiver unpacks. A sender that is waiting on a
// core of its own also streams a short message, which saves the system calls.
//
// Over the network, contiguous bytes go from buffer to buffer as one transfer, and others are streamed.
// gpu_transfers.hpp has the rest for buffers on a GPU.
#pragma once

#include "messaging/outbox.hpp"
#include "transport/shm/kernel_copy.hpp"

namespace weft::messaging {

class GpuTransfers;

class Rendezvous {
 public:
  Rendezvous(transport::shm::Node& node, transport::shm::KernelCopy& kernel, transport::Port& port, Outbox& outbox);
  ~Rendezvous();

  // The sender's side.
  void offer(Send& send);
  std::uint64_t offers_made() const { return last_serial_; }
  // Cancels the send unless a receive has claimed the offer. Within a node that needs nothing from the receiver.
  void withdraw(Send& send);
  void on_withdrawn(const transport::Packet& packet);
  void on_fetch(const transport::Packet& packet);
  void on_help(const transport::Packet& packet);
  void on_finish(const transport::Packet& packet);

  // The receiver's side. An offer is accepted only after it has been claimed.
  bool is_open(const Offer& offer);
  bool claim(const Offer& offer);
  void accept(Receive& receive, int peer, const Offer& offer);
  void on_data(const transport::Packet& packet);
  static void on_written(const transport::Packet& packet);

 private:
  Range pull(Receive& receive, transport::Route route, const Offer& offer, std::int64_t length);
  bool pull_to_gpu(const Receive& receive, transport::Route route, const Offer& offer, std::int64_t length);
  void retire(Send& send);

  transport::shm::Node& node_;
  transport::shm::KernelCopy& kernel_;
  transport::Port& port_;
  Outbox& outbox_;
  const std::unique_ptr<GpuTransfers> gpus_;
  std::uint64_t last_serial_ = 0, open_offers_ = 0;
  std::vector<memory::Offset> spare_records_;  // never freed: a withdrawn offer's receiver may still look at one
};

}  // namespace weft::messaging
