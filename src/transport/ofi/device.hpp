// One libfabric endpoint at work: it posts operations, retries those that are refused, and sorts what completes into
// the lanes' mailboxes. A process has one that its lanes share, and one more for each lane that threads keep busy.
#pragma once

#include <algorithm>
#include <thread>

#include "transport/ofi/frames.hpp"
#include "transport/ofi/peers.hpp"
#include "transport/ofi/rma.hpp"
#include "transport/ofi/shared.hpp"
#include "transport/ofi/tagged.hpp"
#include "transport/transports.hpp"

namespace weft::transport::ofi {

// Every use needs `lock`, but for `is_busy`.
class Device : public std::enable_shared_from_this<Device> {
 public:
  // Lane 0's is the shared one.
  Device(Shared& shared, int lane);
  ~Device();

  // These return false if the provider has no room now.
  bool try_inject(Peer& peer, const std::byte* bytes, std::size_t size);
  bool try_post(Operation& operation);
  // Now if it can be, and otherwise in a later poll.
  void submit(Operation& operation) {
    if (!try_post(operation)) post_later(operation);
  }
  void post_later(Operation& operation) { unposted_.push_back(&operation); }
  bool has_unposted_for(const Peer& peer) const { return std::ranges::count(unposted_, &peer, &Operation::peer) > 0; }

  // The caller is about to empty that lane's mailbox, unless it names no lane.
  void poll(int polling_lane);
  // See Transports.
  Readiness prepare_to_sleep(std::vector<int>& descriptors);
  void abandon(int peer);

  // For operations.
  void deliver(ReceiveFrame& frame, std::size_t length);
  void complete(Claim claim) { shared.mailboxes[claim.lane].put({{claim.id}}); }
  void fail(Peer& peer, const std::string& cause);

  // Whether data is on its way that moves only while the device is polled.
  bool is_busy() const { return underway_.load(std::memory_order_relaxed) > 0; }
  void count_underway(int change) { underway_.store(underway_ + change, std::memory_order_relaxed); }

  // Returns whether the last sender was another thread on another lane.
  bool note_sender(int sending_lane) {
    const auto last = std::exchange(last_sender_, {std::this_thread::get_id(), sending_lane});
    return last.first != last_sender_.first && last.second != last_sender_.second;
  }

  Shared& shared;
  const int lane;
  Lock lock{true};
  FrameCounts counts;
  Domain domain;
  Registry registry;

 private:
  void post_waiting();
  bool was_accepted(ssize_t result, Peer* peer);
  void on_failure();
  void lose(Peer* peer, const std::string& cause);
  void end_operations_of_failed();
  void require_memory();

  std::vector<Operation*> unposted_;
  std::atomic<int> underway_ = 0;
  int polling_lane_ = 0;
  std::pair<std::thread::id, int> last_sender_;
  unsigned lacks_of_memory_ = 0;
  // The last bytes of these peers may still come, and must not land in a buffer that has been given back.
  std::vector<Peer*> failed_;
  std::chrono::steady_clock::time_point drained_at_;
  int polls_until_drained_ = 0;

 public:
  Peers peers{*this};
  Frames frames;
  TaggedTransfers tagged{*this};
  Rma rma{*this};
};

}  // namespace weft::transport::ofi
