#include "collective/node_map.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace weft::collective {

NodeMap::NodeMap(PeerList given, const transport::Placement* placement)
    : members(std::move(given)), ranks_by_node(PeerList::range(0, members.size())), placement_(placement) {
  if (!placement) return;
  std::unordered_map<int, int> numbers;
  std::vector<int> sizes, node_of_rank(members.size());
  for (int rank = 0; rank < members.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(placement->node_of(members[rank]), sizes.size());
    if (is_new) sizes.push_back(0);
    ++sizes[node_of_rank[rank] = entry->second];
  }
  smallest_node = std::ranges::min(sizes);
  largest_node = std::ranges::max(sizes);
  if (largest_node == 1) return;

  nodes_.assign(numbers.begin(), numbers.end());
  std::ranges::sort(nodes_);
  starts_.resize(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
  if (std::ranges::is_sorted(node_of_rank)) return;
  std::vector<int> next = starts_, ranks(members.size());
  for (int rank = 0; rank < members.size(); ++rank) ranks[next[node_of_rank[rank]]++] = rank;
  ranks_by_node = PeerList(std::move(ranks));
}

int NodeMap::node_of(int rank) const {
  if (starts_.empty()) return rank;
  return std::ranges::lower_bound(nodes_, std::pair(placement_->node_of(members[rank]), 0))->second;
}

int NodeMap::position_of(int rank) const {
  int position = start_of(node_of(rank));
  while (ranks_by_node[position] != rank) ++position;
  return position;
}

std::shared_ptr<const NodeMap> NodeMaps::of(const PeerList& members, const transport::Placement* placement) {
  constexpr std::size_t most_remembered = 16;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const NodeMap> found;
  std::erase_if(recent_, [&](const std::weak_ptr<const NodeMap>& entry) {
    const auto map = entry.lock();
    if (map && map->placement_ == placement && map->members == members) found = map;
    return !map || map == found;
  });
  if (!found) found = std::make_shared<NodeMap>(members, placement);
  if (recent_.size() == most_remembered) recent_.erase(recent_.begin());
  recent_.push_back(found);
  return found;
}

}  // namespace weft::collective
