#include "transport/shm/outlet.hpp"

#include "base/error.hpp"

namespace weft::transport::shm {
namespace {

constexpr int packets_for_a_ring = 16, packets_between_tries = 64;
constexpr std::chrono::milliseconds census_period(10);

memory::Offset new_channel(memory::Arena& arena) {
  const memory::Offset offset = arena.allocate(sizeof(Channel));
  new (arena.at(offset)) Channel;
  return offset;
}

}  // namespace

Channel* inbox_of(Node& node, int local_rank, int lane) {
  auto& inbox = node.local_rank(local_rank).inboxes[lane];
  if (memory::Offset none = 0; inbox == none) {
    const memory::Offset made = new_channel(node.arena());
    if (!inbox.compare_exchange_strong(none, made)) node.arena().free(made, sizeof(Channel));
  }
  return node.arena().at<Channel>(inbox);
}

Outlet::Outlet(Node& node, int receiver, int lane)
    : writer_(inbox_of(node, receiver, lane), true),
      doorbell_(node.local_rank(receiver).doorbell),
      sender_(node.self()),
      packets_until_ring_(packets_for_a_ring),
      node_(node),
      receiver_(receiver),
      lane_(lane),
      rings_(node.local_rank(receiver).rings) {}

[[gnu::noinline]] bool Outlet::try_send_without_ring(Kind kind, const Header& header, std::int64_t length,
                                                     const Fill& fill) {
  if (--packets_until_ring_ <= 0) move_to_ring();
  if (!try_write(writer_, kind, header, length, fill)) return false;
  doorbell_.ring();
  return true;
}

bool Outlet::try_write(ChannelWriter& writer, Kind kind, const Header& header, std::int64_t length,
                       const Fill& fill) const {
  if (!node_.failure_log() || !writer.is_inbox())
    return writer.try_write(sender_, kind, header, length, std::ref(fill));
  const Turn::Hold turn(writer.turn(), node_);
  if (turn.is_inherited()) writer.take_back_unstamped();
  return writer.try_write(sender_, kind, header, length, std::ref(fill));
}

void Outlet::move_to_ring() {
  packets_until_ring_ = packets_between_tries;
  if (held_ == none) held_ = take_free_ring();
  if (held_ == none) return recall_idle_rings();
  if (announce(open_ring, receiver_, lane_, {static_cast<std::uint64_t>(held_)}))
    writer_ = {node_.arena().at<Channel>(rings_.rings[held_].channel), false};
}

int Outlet::take_free_ring() {
  const Rings::Ring::Holder self{static_cast<std::uint16_t>(sender_), static_cast<std::uint8_t>(lane_), true};
  for (int index = 0; index < Rings::count; ++index) {
    Rings::Ring& ring = rings_.rings[index];
    Rings::Ring::Holder nobody{};
    if (ring.holder.load() != nobody || !ring.holder.compare_exchange_strong(nobody, self)) continue;
    ring.is_recalled = false;
    try {
      if (!ring.channel) ring.channel = new_channel(node_.arena());
      return index;
    } catch (const Error&) {
      // The inbox needs no more memory.
      ring.holder = nobody;
      return none;
    }
  }
  return none;
}

void Outlet::recall_idle_rings() {
  const auto now = std::chrono::steady_clock::now();
  auto last = rings_.last_census.load();
  if (now < last + census_period || !rings_.last_census.compare_exchange_strong(last, now)) return;
  for (int index = 0; index < Rings::count; ++index) {
    Rings::Ring& ring = rings_.rings[index];
    const Rings::Ring::Holder holder = ring.holder;
    if (!holder.is_somebody || !ring.channel) continue;
    const std::uint32_t packets = node_.arena().at<Channel>(ring.channel)->consumed.load().slots;
    if (ring.packets_at_census.exchange(packets) != packets || ring.is_recalled.exchange(true)) continue;
    const Header which{static_cast<std::uint64_t>(index), static_cast<std::uint64_t>(receiver_)};
    if (!announce(recall_ring, holder.local_rank, holder.lane, which)) ring.is_recalled = false;
  }
}

// A recall that cannot be obeyed now, or that has crossed the ring's return, is left to a later census.
void Outlet::on_recall(int index) {
  if (index != held_ || !has_ring() || !announce(close_ring, receiver_, lane_, {static_cast<std::uint64_t>(index)})) {
    rings_.rings[index].is_recalled = false;
    return;
  }
  writer_ = {inbox_of(node_, receiver_, lane_), true};
  held_ = none;
  packets_until_ring_ = packets_for_a_ring;
}

bool Outlet::announce(Kind kind, int local_rank, int lane, const Header& header) {
  ChannelWriter writer(inbox_of(node_, local_rank, lane), true);
  if (!try_write(writer, kind, header, 0, [](std::byte*) {})) return false;
  node_.local_rank(local_rank).doorbell.ring();
  return true;
}

}  // namespace weft::transport::shm
