#include "transport/ofi/network.hpp"

#include <sys/resource.h>

#include "transport/ofi/card_endpoint.hpp"
#include "transport/ofi/socket_endpoint.hpp"

namespace weft::transport::ofi {

Network::Network(bootstrap::Launcher& launcher, const Placement& placement, std::function<void()> ask_for_poll)
    : shared_(launcher, placement, std::move(ask_for_poll)), devices_{std::make_shared<Device>(shared_, 0)} {
  Device& device = *devices_[0];
  for (int lane = 0; lane < lane_count; ++lane) {
    FabricEndpoint::OpenDevice open;
    if (lane != 0 && lane != service_lane) open = [this, lane] { return open_device(lane); };
    if (shared_.traits.uses_ip || device.frames.are_datagrams)
      endpoints_[lane] = std::make_unique<SocketEndpoint>(device, lane, std::move(open));
    else
      endpoints_[lane] = std::make_unique<CardEndpoint>(device, lane, std::move(open));
  }
  shared_.directory.publish(device.domain.address(), shared_.selection.describe_card());
  shared_.selection.finish_setup();
}

template <class Visit>
void Network::for_each_device(Visit visit) const {
  for (const auto& device : std::span(devices_.data(), device_count_)) {
    const std::lock_guard lock(device->lock);
    visit(*device);
  }
}

// A device brings the provider's buffers and connections once more. It must not take what the job needs: so none is
// opened where locked memory is limited, or where its sockets would come near the limit on descriptors.
Device* Network::open_device(int lane) try {
  constexpr int most_devices = 8, descriptors_for_a_peer = 4, descriptors_for_a_device = 32;
  const std::lock_guard lock(mutex_);
  std::size_t descriptors = 0;
  for_each_device([&](Device& device) {
    descriptors +=
        2 * (descriptors_for_a_device + (shared_.traits.uses_ip ? descriptors_for_a_peer : 0) * device.peers.size());
  });
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  if (!shared_.traits.allows_more_endpoints || device_count_ == most_devices || descriptors > files.rlim_cur ||
      (!shared_.traits.uses_ip && shared_.selection.pinning_budget() != INT64_MAX))
    return nullptr;
  devices_[device_count_] = std::make_shared<Device>(shared_, lane);
  return devices_[device_count_++].get();
} catch (const Error&) {
  return nullptr;
}

unsigned Network::lanes_with_events() const {
  unsigned lanes = 0;
  for (int lane = 0; lane < lane_count; ++lane) lanes |= unsigned{shared_.mailboxes[lane].has_events()} << lane;
  return lanes;
}

Readiness Network::prepare_to_sleep(std::vector<int>& descriptors) {
  Readiness worst = Readiness::will_wake;
  for_each_device([&](Device& device) { worst = std::max(worst, device.prepare_to_sleep(descriptors)); });
  return lanes_with_events() != 0 ? Readiness::has_work : worst;
}

void Network::add_stable_memory(const Region& block) {
  if (!shared_.traits.uses_ip) shared_.memory.add_stable(block);
}

void Network::remove_stable_memory(std::byte* first) {
  if (const auto block = shared_.memory.remove_stable(first))
    for_each_device([&](Device& device) { device.registry.drop(*block); });
}

bool Network::is_busy() const {
  return std::any_of(devices_.begin(), devices_.begin() + device_count_, std::mem_fn(&Device::is_busy));
}

FrameCounts Network::count_frames() const {
  FrameCounts all;
  for_each_device([&](const Device& device) {
    all.sent += device.counts.sent;
    all.received += device.counts.received;
  });
  return all;
}

void Network::abandon(int peer) {
  for_each_device([peer](Device& device) { device.abandon(peer); });
}

void Network::check_peers() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check_ || shared_.is_winding_down) return;
  next_check_ = now + check_period_;
  for_each_device([](Device& device) {
    // Its lane may be polled too seldom to send a probe in time.
    device.poll(-1);
    device.peers.check();
    device.registry.drop_freed();
  });
}

}  // namespace weft::transport::ofi
