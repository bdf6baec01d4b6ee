// libfabric, for the peers of this job that shared memory does not reach.
#pragma once

#include "transport/ofi/fabric_endpoint.hpp"

namespace weft::transport::ofi {

// Safe for threads. Transports has the meaning of each function.
class Network {
 public:
  // Collective over the job.
  Network(bootstrap::Launcher& launcher, const Placement& placement, std::function<void()> ask_for_poll);

  Endpoint& endpoint(int lane) { return *endpoints_[lane]; }
  unsigned lanes_with_events() const;

  void add_stable_memory(const Region& block);
  void remove_stable_memory(std::byte* first);

  bool is_busy() const;
  FrameCounts count_frames() const;
  void check_peers();
  void abandon(int peer);
  std::chrono::milliseconds check_period() const { return check_period_; }
  Readiness prepare_to_sleep(std::vector<int>& descriptors);
  void wind_down() { shared_.is_winding_down = true; }

 private:
  Device* open_device(int lane);
  template <class Visit>
  void for_each_device(Visit visit) const;

  Shared shared_;
  std::mutex mutex_;
  std::array<std::shared_ptr<Device>, lane_count> devices_;  // the first `device_count_`
  std::atomic<int> device_count_ = 1;
  std::array<std::unique_ptr<Endpoint>, lane_count> endpoints_;
  const std::chrono::milliseconds check_period_ = Peers::check_period();
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace weft::transport::ofi
