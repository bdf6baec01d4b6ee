// libfabric, for the peers of this job that shared memory does not reach.
#pragma once

#include "transport/ofi/fabric_endpoint.hpp"

namespace weft::transport::ofi {

class Network final : public transport::Network {
 public:
  // Collective over the job.
  Network(bootstrap::Launcher& launcher, const Placement& placement, std::function<void()> ask_for_poll);

  Endpoint& endpoint(int lane) override { return *endpoints_[lane]; }
  Costs costs() const override { return shared_.traits.uses_ip ? costs_of_sockets : costs_of_cards; }
  unsigned lanes_with_events() const override;

  void add_stable_memory(const Region& block) override;
  void remove_stable_memory(std::byte* first) override;

  bool is_busy() const override;
  FrameCounts count_frames() const override;
  void check_peers() override;
  void abandon(int peer) override;
  std::chrono::milliseconds check_period() const override { return check_period_; }
  Readiness prepare_to_sleep(std::vector<int>& descriptors) override;
  void wind_down() override { shared_.is_winding_down = true; }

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
