#include "transport/shm/port.hpp"

#include <algorithm>
#include <span>

namespace weft::transport::shm {
namespace {

// For a reader that is no longer in use, but that another thread may have just chosen.
Channel* always_empty() {
  static Channel channel;
  return &channel;
}

}  // namespace

Port::Port(Node& node, int lane)
    : node_(node), peers_(node.placement().local_ranks().data()), lane_(lane), outlets_(node.size()) {
  readers_[0].open(inbox_of(node, node.self(), lane));
}

Outlet& Port::outlet_to(int local_rank) {
  std::unique_ptr<Outlet>& outlet = outlets_[local_rank];
  if (!outlet) outlet = std::make_unique<Outlet>(node_, local_rank, lane_);
  return *outlet;
}

void Port::wake_blocked_writers() {
  for (std::uint64_t bits = node_.local_rank(node_.self()).signs[lane_].blocked_writers; bits != 0; bits &= bits - 1)
    for (int writer = std::countr_zero(bits); writer < node_.size(); writer += LaneSign::mask_bits)
      if (LocalRank& other = node_.local_rank(writer); other.signs[lane_].has_backlog) other.doorbell.ring();
}

void Port::on_ring_packet(Kind kind, int index, int receiver, const std::function<bool(const Packet&)>& handle) {
  if (kind == recall_ring) return outlet_to(receiver).on_recall(index);
  Rings::Ring& ring = node_.local_rank(node_.self()).rings.rings[index];
  assert(ring.holder.load().is_somebody && ring.holder.load().lane == lane_);
  Channel* const channel = node_.arena().at<Channel>(ring.channel);
  const std::span in_use(readers_.data(), reader_count_);
  const auto reader = std::ranges::find(in_use, channel, &ChannelReader::channel);
  assert((reader == in_use.end()) == (kind == open_ring));
  if (kind == open_ring) {
    readers_[reader_count_].open(channel);
    ++reader_count_;
    return;
  }
  while (reader->has_packet())
    read(*reader, [&](const Packet& packet) {
      handle(packet);
      return true;
    });
  reader->open(in_use.back().channel());
  in_use.back().open(always_empty());
  --reader_count_;
  ring.holder = Rings::Ring::Holder{};
}

}  // namespace weft::transport::shm
