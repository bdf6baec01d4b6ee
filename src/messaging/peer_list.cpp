#include "messaging/peer_list.hpp"

#include <algorithm>
#include <numeric>

namespace weft::messaging {

PeerList::PeerList(std::vector<int> peers) : size_(static_cast<int>(peers.size())) {
  if (size_ > 0) first_ = peers[0];
  if (size_ > 1) stride_ = peers[1] - peers[0];
  for (int rank = 2; rank < size_; ++rank) {
    if (peers[rank] - peers[rank - 1] == stride_) continue;
    listed_ = std::make_shared<Listed>();
    listed_->peers = std::move(peers);
    return;
  }
}

PeerList PeerList::range(int first, int size, int stride) {
  PeerList list;
  list.size_ = size;
  list.first_ = size > 0 ? first : 0;
  list.stride_ = size > 1 ? stride : 1;
  return list;
}

std::optional<int> PeerList::rank_of(int peer) const {
  if (!listed_) {
    const int rank = (peer - first_) / stride_;
    return rank >= 0 && rank < size_ && (*this)[rank] == peer ? std::optional(rank) : std::nullopt;
  }
  const std::vector<int>& peers = listed_->peers;
  std::vector<int>& ranks = listed_->ranks_by_peer;
  std::call_once(listed_->sorted, [&] {
    ranks.resize(size_);
    std::iota(ranks.begin(), ranks.end(), 0);
    std::sort(ranks.begin(), ranks.end(), [&](int left, int right) { return peers[left] < peers[right]; });
  });
  const auto found = std::partition_point(ranks.begin(), ranks.end(), [&](int rank) { return peers[rank] < peer; });
  return found != ranks.end() && peers[*found] == peer ? std::optional(*found) : std::nullopt;
}

PeerList PeerList::at(const PeerList& ranks) const {
  if (ranks.is_consecutive() && ranks.size() == size_) return *this;
  std::vector<int> peers = ranks.to_vector();
  for (int& rank : peers) rank = (*this)[rank];
  return PeerList(std::move(peers));
}

std::vector<int> PeerList::to_vector() const {
  std::vector<int> peers(size_);
  for (int rank = 0; rank < size_; ++rank) peers[rank] = (*this)[rank];
  return peers;
}

bool PeerList::operator==(const PeerList& other) const {
  if (listed_ && other.listed_) return listed_ == other.listed_ || listed_->peers == other.listed_->peers;
  return !listed_ && !other.listed_ && size_ == other.size_ && first_ == other.first_ && stride_ == other.stride_;
}

}  // namespace weft::messaging
