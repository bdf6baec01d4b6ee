#include "transport/shm/port.hpp"

namespace weft::transport::shm {

Port::Port(Node& node, int lane)
    : node_(node), peers_(node.placement().residents().data()), lane_(lane), outlets_(node.size()) {
  add_reader(inbox_of(node.self()));
}

// Whoever needs an inbox first makes it, its owner or a sender.
memory::Offset Port::inbox_of(int resident) {
  auto& inbox = node_.resident(resident).inboxes[lane_];
  memory::Offset existing = inbox;
  if (existing) return existing;
  const memory::Offset made = node_.arena().allocate_zeroed(sizeof(Channel));
  if (inbox.compare_exchange_strong(existing, made)) return made;
  node_.arena().free(made, sizeof(Channel));
  return existing;
}

// The ring is announced by this sender's last packet in the inbox, so nothing in the ring can overtake.
void Port::improve(Outlet& outlet, int resident) {
  memory::Arena& arena = node_.arena();
  if (!outlet.writer.is_open())
    outlet = {{arena.at<Channel>(inbox_of(resident)), true}, &node_.resident(resident).doorbell, node_.self()};
  if (outlet.packets_until_ring > 0) {
    --outlet.packets_until_ring;
    return;
  }
  if (!outlet.ring && node_.resident(resident).rings_granted[lane_]++ < most_rings)
    outlet.ring = arena.allocate_zeroed(sizeof(Channel));
  if (outlet.ring) {
    if (!outlet.writer.try_write(node_.self(), open_ring, {outlet.ring}, 0, [](std::byte*) {})) return;
    outlet.writer = {arena.at<Channel>(outlet.ring), false};
  }
  outlet.packets_until_ring = -1;
}

void Port::add_reader(memory::Offset channel) {
  readers_[reader_count_].open(node_.arena().at<Channel>(channel));
  ++reader_count_;
}

}  // namespace weft::transport::shm
