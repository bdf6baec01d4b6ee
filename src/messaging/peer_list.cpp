#include "messaging/peer_list.hpp"

namespace weft::messaging {

PeerList::PeerList(std::vector<int> peers) : size_(static_cast<int>(peers.size())) {
  if (size_ > 0) first_ = peers[0];
  if (size_ > 1) stride_ = peers[1] - peers[0];
  for (int rank = 2; rank < size_; ++rank) {
    if (peers[rank] - peers[rank - 1] == stride_) continue;
    listed_ = std::make_shared<const std::vector<int>>(std::move(peers));
    return;
  }
}

PeerList PeerList::range(int first, int size) {
  PeerList list;
  list.size_ = size;
  list.first_ = size > 0 ? first : 0;
  return list;
}

std::vector<int> PeerList::to_vector() const {
  std::vector<int> peers(size_);
  for (int rank = 0; rank < size_; ++rank) peers[rank] = (*this)[rank];
  return peers;
}

bool PeerList::operator==(const PeerList& other) const {
  if (listed_ && other.listed_) return *listed_ == *other.listed_;
  return !listed_ && !other.listed_ && size_ == other.size_ && first_ == other.first_ && stride_ == other.stride_;
}

}  // namespace weft::messaging
