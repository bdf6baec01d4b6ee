#include "collective/board/board.hpp"

#include <utility>

namespace weft::collective {
namespace {

messaging::PeerList local_ranks_of(const messaging::PeerList& peers, const transport::Placement& placement) {
  if (placement.node_count() == 1) return peers;
  std::vector<int> local_ranks = peers.to_vector();
  for (int& peer : local_ranks) peer = placement.local_rank_of(peer);
  return messaging::PeerList(std::move(local_ranks));
}

}  // namespace

memory::Offset Board::create(memory::Arena& arena, int size, Step depth) {
  return arena.allocate_zeroed(size_for(size, depth));
}

Board::Board(transport::shm::Node& node, memory::Offset offset, Step depth, const messaging::PeerList& peers, int rank)
    : node_(node),
      offset_(offset),
      depth_(depth),
      members_(node.arena().at<Member>(offset)),
      slots_(reinterpret_cast<Slot*>(members_ + peers.size())),
      local_ranks_(local_ranks_of(peers, node.placement())),
      rank_(rank) {}

Board::~Board() {
  if (++members_[0].departures < local_ranks_.size()) return;
  for (int member = 0; member < local_ranks_.size(); ++member) free_staging(members_[member]);
  node_.arena().free(offset_, size_for(local_ranks_.size(), depth_));
}

bool Board::have_all_finished(Step step) {
  Step least = UINT64_MAX;
  for (int member = 0; member < local_ranks_.size() && least >= step; laggard_ = member++)
    least = std::min(least, members_[member].finished.load(std::memory_order_acquire));
  if (least >= step) all_finished_ = least;
  return least >= step;
}

std::byte* Board::stage_outside(Slot& own, Step step, std::int64_t length) {
  const bool is_small = lead_for(length) == deep;
  const Step index = is_small ? shallow : step % shallow;
  if (is_small) length = deep * largest_small_post;
  memory::Offset& block = members_[rank_].staging[index];
  std::uint8_t& bits = members_[rank_].staging_bits[index];
  if (!block || length > std::int64_t{1} << bits) {
    if (block) {
      staging_size_ -= std::int64_t{1} << bits;
      node_.arena().free(std::exchange(block, 0), std::size_t{1} << bits);
    }
    bits = std::bit_width(static_cast<std::uint64_t>(length - 1));
    block = node_.arena().allocate(std::size_t{1} << bits);
    staging_size_ += std::int64_t{1} << bits;
  }
  own.outside = block + (is_small ? step % deep * largest_small_post : 0);
  return node_.arena().at(own.outside);
}

void Board::ring_doorbells() const {
  for (int member = 0; member < local_ranks_.size(); ++member) node_.local_rank(local_ranks_[member]).doorbell.ring();
}

void Board::free_staging(Member& member) {
  for (Step i = 0; i < member.staging.size(); ++i)
    if (member.staging[i])
      node_.arena().free(std::exchange(member.staging[i], 0), std::size_t{1} << member.staging_bits[i]);
}

}  // namespace weft::collective
