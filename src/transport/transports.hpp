// All the ways from this process to its peers: shared memory where that reaches, the network for the rest of the job,
// and sockets for other jobs. Which is which stays in this folder.
#pragma once

#include <mutex>

#include "transport/network.hpp"
#include "transport/shm/kernel_copy.hpp"

namespace weft::transport {

namespace socket {
class Links;
}

// Safe for threads, apart from its collective calls.
class Transports {
 public:
  // Collective over the job. `ask_for_poll` is called when packets are held back until a poll, which must then be soon.
  Transports(bootstrap::Launcher& launcher, std::function<void()> ask_for_poll);
  ~Transports();

  shm::Node& node() { return node_; }
  shm::KernelCopy& kernel() { return kernel_; }

  // Collective over the job, before any lane is opened. Does nothing if shared memory reaches every peer.
  // It opens libfabric unless it is given another.
  void open_network(std::unique_ptr<Network> given);
  bool has_network() const { return network_ != nullptr; }
  Costs costs() const { return network_ ? network_->costs() : costs_of_sockets; }
  // Null in a real job.
  Network* simulation() const { return simulation_; }
  // From now on peers may leave, and failures are ignored.
  void wind_down();

  // Whether there is a peer that shared memory does not reach.
  bool has_endpoints() const { return has_endpoints_.load(std::memory_order_relaxed); }
  // Each is null until it is needed.
  Endpoint* endpoint_within_job(int lane) const;
  Endpoint* endpoint_to_other_jobs(int lane) const { return links() ? link_endpoints_[lane].get() : nullptr; }
  // A bit for each lane that something has come for, open or not.
  unsigned lanes_with_events() const;

  // Whether data is on its way that moves only while an endpoint is polled.
  bool is_busy() const;
  // Within the job. If the sums over all ranks agree, nothing is on its way.
  FrameCounts count_frames() const;
  // Adds the descriptors that turn readable when a poll may find something. They stay open.
  Readiness prepare_to_sleep(std::vector<int>& descriptors);
  // For one thread, at least once a period. A peer that can no longer be reached ends in a failed completion.
  void check_peers();
  // For a peer that has failed. All its operations end soon, whether or not their bytes have moved.
  void abandon(int peer);
  // Zero if there is nothing to check.
  std::chrono::milliseconds check_period() const;

  // Memory that keeps its pages until it is removed, and so is registered only once. Blocks do not overlap.
  void add_stable_memory(const Region& block);
  void remove_stable_memory(std::byte* first);

  // The way to other jobs, which is opened when it is first asked for.
  // It is an error if a packet of a kind that `is_message` is lost.
  socket::Links& open_links(bool (*is_message)(Kind));
  // Null until then.
  socket::Links* links() const { return links_.load(std::memory_order_acquire); }

 private:
  bootstrap::Launcher& launcher_;
  const std::function<void()> ask_for_poll_;
  shm::Node node_;
  shm::KernelCopy kernel_;
  std::unique_ptr<Network> network_;
  Network* simulation_ = nullptr;
  std::once_flag has_opened_links_;
  std::unique_ptr<socket::Links> owned_links_;
  std::array<std::unique_ptr<Endpoint>, lane_count> link_endpoints_;
  std::atomic<socket::Links*> links_ = nullptr;
  std::atomic<bool> has_endpoints_ = false;
};

}  // namespace weft::transport
