#include "transport/transports.hpp"

#include "transport/ofi/network.hpp"
#include "transport/socket/link_endpoint.hpp"

namespace weft::transport {

Transports::Transports(bootstrap::Launcher& launcher, std::function<void()> ask_for_poll)
    : launcher_(launcher), ask_for_poll_(std::move(ask_for_poll)), node_(launcher), kernel_(node_) {}

Transports::~Transports() = default;

void Transports::open_network(std::unique_ptr<Network> given) {
  const Placement& placement = node_.placement();
  if (!given && (placement.size() == 1 || (placement.node_count() == 1 && node_.is_connected()))) return;
  network_ = given ? std::move(given) : std::make_unique<ofi::Network>(launcher_, placement, ask_for_poll_);
  if (network_->is_simulated()) simulation_ = network_.get();
  has_endpoints_ = true;
}

void Transports::wind_down() {
  if (network_) network_->wind_down();
}

Endpoint* Transports::endpoint_within_job(int lane) const { return network_ ? &network_->endpoint(lane) : nullptr; }

unsigned Transports::lanes_with_events() const { return network_ ? network_->lanes_with_events() : 0; }

bool Transports::is_busy() const { return (network_ && network_->is_busy()) || (links() && links()->is_busy()); }

FrameCounts Transports::count_frames() const { return network_ ? network_->count_frames() : FrameCounts(); }

Readiness Transports::prepare_to_sleep(std::vector<int>& descriptors) {
  const Readiness within_job = network_ ? network_->prepare_to_sleep(descriptors) : Readiness::will_wake;
  if (!links()) return within_job;
  descriptors.push_back(links()->descriptor());
  return std::max(within_job, links()->is_busy() ? Readiness::unknown : Readiness::will_wake);
}

std::chrono::milliseconds Transports::check_period() const {
  return network_ ? network_->check_period() : std::chrono::milliseconds();
}

void Transports::check_peers() {
  if (network_) network_->check_peers();
}

void Transports::abandon(int peer) {
  if (network_ && node_.placement().is_in_job(peer)) network_->abandon(peer);
}

void Transports::add_stable_memory(const Region& block) {
  if (network_) network_->add_stable_memory(block);
}

void Transports::remove_stable_memory(std::byte* first) {
  if (network_) network_->remove_stable_memory(first);
}

socket::Links& Transports::open_links(bool (*is_message)(Kind)) {
  std::call_once(has_opened_links_, [&] {
    const Placement& placement = node_.placement();
    owned_links_ = std::make_unique<socket::Links>(socket::Name{node_.job(), placement.self()}, placement.size(),
                                                   ask_for_poll_, is_message, node_.failure_log() != nullptr);
    for (int lane = 0; lane < lane_count; ++lane)
      link_endpoints_[lane] = std::make_unique<socket::LinkEndpoint>(*owned_links_, lane);
    links_ = owned_links_.get();
    has_endpoints_ = true;
  });
  return *owned_links_;
}

}  // namespace weft::transport
