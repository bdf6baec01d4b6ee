#include "transport/ofi/fabric_endpoint.hpp"

#include <algorithm>

namespace weft::transport::ofi {
namespace {

constexpr std::size_t largest_inject = 512;
// A turn taken from another thread adds the first, and any other packet takes one away.
constexpr int contention_of_a_turn = 16, contention_for_a_move = 1024;
// After a move, only peers that have not yet heard of it send to the shared device.
constexpr unsigned polls_for_shared_device = 16;

// EFA carries out a large put by reading into the window, which it may do only with FI_RECV.
std::uint64_t flags_of(Rights access) {
  return access == Rights::send          ? FI_SEND
         : access == Rights::read_into   ? FI_READ
         : access == Rights::remote_read ? FI_REMOTE_READ
                                         : FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE;
}

}  // namespace

FabricEndpoint::FabricEndpoint(const Capabilities& capabilities, Device& shared_device, int lane,
                               OpenDevice open_device)
    : Endpoint(capabilities),
      shared_device_(shared_device),
      device_(&shared_device),
      shared_(shared_device.shared),
      lane_(lane),
      open_device_(std::move(open_device)) {}

void FabricEndpoint::consider_moving() {
  if (contention_ < contention_for_a_move || !open_device_) return;
  Device* const own = std::exchange(open_device_, nullptr)();
  if (!own) return;
  device_ = own;
  for (auto& [peer, flow] : flows_) flow.peer = nullptr;
}

FabricEndpoint::Flow* FabricEndpoint::open_flow(int peer) {
  contention_ =
      std::clamp(contention_ + (device_->note_sender(lane_) ? contention_of_a_turn : -1), 0, contention_for_a_move);
  Flow& flow = flows_[peer];
  // The launcher, which knows the addresses, is in the last fence by then.
  if (!flow.peer && shared_.is_winding_down) return nullptr;
  if (!flow.peer) flow.peer = &device_->peers[name_of(peer)];
  if (device_ == &shared_device_ || flow.knows_of_move) return &flow;
  const std::string address = device_->domain.address();
  const Fill fill = [&](std::byte* payload) { address.copy(reinterpret_cast<char*>(payload), address.size()); };
  flow.knows_of_move = try_send_alone(flow, {lane_moved, {}, std::ssize(address), fill});
  return flow.knows_of_move ? &flow : nullptr;
}

std::size_t FabricEndpoint::write_packet(std::byte* memory, const Flow& flow, const Outgoing& packet) const {
  const std::size_t size = Preamble::padded_size(packet.length);
  std::memset(memory + size - 8, 0, 8);
  new (memory) Preamble{
      shared_.selection.job_key(),       shared_.self, flow.next_number, static_cast<std::uint32_t>(packet.length),
      static_cast<std::uint16_t>(lane_), packet.kind,  packet.header};
  packet.fill(memory + sizeof(Preamble));
  return size;
}

void FabricEndpoint::append(SendFrame& frame, const Flow& flow, const Outgoing& packet) const {
  frame.length += write_packet(frame.memory + frame.length, flow, packet);
  assert(frame.length <= device_->frames.frame_size);
  frame.claim = {lane_, packet.id};
  if (packet.id) frame.ids.push_back(packet.id);
}

bool FabricEndpoint::can_inject(std::int64_t length) const {
  return Preamble::padded_size(length) <= std::min(device_->domain.inject_size(), largest_inject);
}

bool FabricEndpoint::try_send_alone(Flow& flow, const Outgoing& packet) {
  if (!packet.id && can_inject(packet.length)) {
    alignas(Preamble) std::array<std::byte, largest_inject> bytes;
    if (!device_->try_inject(*flow.peer, bytes.data(), write_packet(bytes.data(), flow, packet))) return false;
  } else {
    SendFrame* const frame = device_->frames.take(*flow.peer);
    if (!frame) return false;
    append(*frame, flow, packet);
    if (!device_->try_post(*frame)) {
      device_->frames.give_back(*frame);
      return false;
    }
  }
  ++flow.next_number;
  ++device_->counts.sent;
  return true;
}

void FabricEndpoint::poll_device(Device& device) const {
  if (const std::unique_lock lock(device.lock, std::try_to_lock); lock) device.poll(lane_);
}

bool FabricEndpoint::poll(Handler& handler) {
  Mailbox& mailbox = shared_.mailboxes[lane_];
  if (!mailbox.has_events()) poll_device(*device_);
  if (device_ != &shared_device_ && ++polls_ % polls_for_shared_device == 0) poll_device(shared_device_);
  if (!mailbox.has_events()) return false;
  mailbox.take_all(events_);
  for (const Event& event : events_) {
    if (event.bytes.empty())
      handler.on_completion(event.completion);
    else
      take_frame(event.bytes, handler);
    if (!event.frame) continue;
    const std::lock_guard lock(event.frame->device.lock);
    event.frame->device.post_later(*event.frame);
  }
  Mailbox::recycle(events_);
  return true;
}

void FabricEndpoint::take_frame(std::span<const std::byte> frame, Handler& handler) {
  const int sender = reinterpret_cast<const Preamble*>(frame.data())->sender;
  Flow& flow = flows_[sender];
  if (flow.peer) flow.peer->was_heard.store(true, std::memory_order_relaxed);
  flow.sequencer.unpack(frame, [&](const Preamble& packet) {
    assert(packet.sender == sender && packet.lane == lane_);
    if (packet.kind != lane_moved)
      return handler.on_packet(
          {sender, static_cast<Kind>(packet.kind), packet.header, packet.payload(), packet.length});
    shared_.directory.add({sender, lane_}, {reinterpret_cast<const char*>(packet.payload()), packet.length});
    flow.has_moved = true;
    flow.peer = nullptr;
  });
}

Lease FabricEndpoint::register_memory(const Region& region, Rights access) {
  std::unique_lock lock(device_->lock);
  Registry::Entry* const entry = device_->registry.acquire(region, flags_of(access));
  if (!entry) return nullptr;
  auto lease = std::make_unique<DeviceLease>(*device_, *entry);
  if (access >= Rights::remote_read) lease->remote = device_->registry.remote(*entry, region.first);
  lease->remote.owner = device_->lane;
  lock.unlock();
  return lease->remote.key == FI_KEY_NOTAVAIL ? nullptr : std::move(lease);
}

bool FabricEndpoint::keeps_registered(const Region& region) {
  const std::lock_guard lock(device_->lock);
  return device_->registry.would_keep(region);
}

std::optional<Ticket> FabricEndpoint::start_receive(int peer, const Region& space, OperationId id) {
  const std::lock_guard lock(device_->lock);
  const auto tag = device_->tagged.try_receive(device_->peers[name_of(peer)], space, {lane_, id});
  return tag && device_ != &shared_device_ ? *tag | on_own_device : tag;
}

// From the device that has registered the data, which the lane may have left since.
void FabricEndpoint::start_send(int peer, const Region& data, Ticket ticket, OperationId id) {
  const auto& lease = static_cast<const DeviceLease&>(*data.registration);
  const std::lock_guard lock(lease.device.lock);
  lease.device.tagged.send(lease.device.peers[{peer, ticket & on_own_device ? lane_ : 0}], data,
                           lease.entry.descriptor(), ticket & ~on_own_device, {lane_, id});
}

}  // namespace weft::transport::ofi
