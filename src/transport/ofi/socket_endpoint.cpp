#include "transport/ofi/socket_endpoint.hpp"

namespace weft::transport::ofi {
namespace {

// Beyond four parts, the round trip that a push saves is lost in the rest.
constexpr std::int64_t parts_of_a_push = 4;
constexpr std::size_t most_open_parts_for_a_push = 16;
// A push's tag is its sender, its lane, and a count of the parts pushed to this receiver.
constexpr int sender_bits = 20, lane_bits = 4, count_bits = 22;
static_assert(std::uint64_t{1} << (sender_bits + lane_bits + count_bits) == TaggedTransfers::tag_limit);
static_assert(1 << lane_bits == lane_count);

Capabilities capabilities_of_sockets(const Device& device) {
  if (device.frames.are_datagrams)
    return {.largest_payload = static_cast<std::int64_t>(device.frames.frame_size - sizeof(Preamble)),
            .largest_buffered = 64 * KiB};
  const bool can_push = device.shared.job_size <= 1 << sender_bits && !device.domain.needs_local_registration() &&
                        device.domain.largest_message() >= TaggedTransfers::socket_part;
  const std::int64_t largest_push = can_push ? parts_of_a_push * TaggedTransfers::socket_part : 0;
  return {.largest_payload = 64 * KiB,
          .largest_instant = 4 * KiB,
          .largest_buffered = std::clamp(largest_push, 64 * KiB, MiB),
          .largest_push = largest_push,
          .has_transfers = true};
}

}  // namespace

SocketEndpoint::SocketEndpoint(Device& shared_device, int lane, OpenDevice open_device)
    : FabricEndpoint(capabilities_of_sockets(shared_device), shared_device, lane, std::move(open_device)) {}

bool SocketEndpoint::try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                              OperationId id) {
  if (!batch_) consider_moving();
  const std::lock_guard lock(device_->lock);
  Flow* const flow = open_flow(peer);
  if (!flow) return false;
  const Outgoing packet{kind, header, length, fill, id};
  const std::size_t size = Preamble::padded_size(length), room = device_->frames.frame_size;
  // Asked first, or the time that it takes to send a full frame would pass for the end of the burst.
  const bool is_held = burst_.will_go_on(flow->last_burst) && 2 * size <= room;
  if (batch_ && (batch_->peer != flow->peer || batch_->length + size > room)) send_batch();
  if (!batch_ && !is_held) {
    if (!try_send_alone(*flow, packet)) return false;
  } else {
    if (!batch_) {
      batch_ = device_->frames.take(*flow->peer);
      if (!batch_) return false;
      shared_.ask_for_poll();
    }
    append(*batch_, *flow, packet);
    ++flow->next_number;
    if (!is_held) send_batch();
  }
  burst_.note_sent();
  return true;
}

void SocketEndpoint::send_batch() {
  ++device_->counts.sent;
  device_->submit(*std::exchange(batch_, nullptr));
}

bool SocketEndpoint::poll(Handler& handler) {
  burst_.end();
  if (batch_) {
    const std::lock_guard lock(device_->lock);
    send_batch();
  }
  return FabricEndpoint::poll(handler);
}

// The count wraps, and starts just short of that. A tag is in use only until the receiver has read its announcement,
// and credit keeps a sender far less than 2^20 pushes ahead of that. The job's key keeps strangers from guessing one.
std::uint64_t SocketEndpoint::tag_for_push(const Flow& flow) const {
  const std::uint64_t count = (flow.pushes - 4) * parts_of_a_push % (1 << count_bits);
  const std::uint64_t stream = std::uint64_t(shared_.self) << lane_bits | lane_;
  return TaggedTransfers::pushed |
         (shared_.selection.job_key() + (stream << count_bits) + count) % TaggedTransfers::tag_limit;
}

bool SocketEndpoint::try_push(int peer, Kind kind, const Header& header, const Region& data, OperationId id) {
  assert(data.length <= capabilities.largest_push);
  if (!batch_) consider_moving();
  const std::lock_guard lock(device_->lock);
  if (batch_) send_batch();
  Flow* const flow = open_flow(peer);
  // The bytes must not pass a packet that the announcement would wait for.
  if (!flow || device_->has_unposted_for(*flow->peer) || device_->tagged.open_parts() >= most_open_parts_for_a_push)
    return false;
  const std::uint64_t tag = tag_for_push(*flow);
  const Push push{flow->has_moved ? tag | on_own_device : tag, data.length};
  const Fill fill = [&](std::byte* payload) { std::memcpy(payload, &push, sizeof push); };
  if (!try_send_alone(*flow, {kind, header, sizeof push, fill})) return false;
  ++flow->pushes;
  device_->tagged.send(*flow->peer, data, nullptr, tag, {lane_, id});
  return true;
}

void SocketEndpoint::receive_push(int peer, const Region& space, Ticket ticket, OperationId id) {
  Device& device = ticket & on_own_device ? *device_ : shared_device_;
  const std::lock_guard lock(device.lock);
  device.tagged.receive_push(device.peers[name_of(peer)], space, ticket & ~on_own_device, {lane_, id});
}

}  // namespace weft::transport::ofi
