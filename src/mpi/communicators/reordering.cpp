#include "mpi/communicators/reordering.hpp"

#include <numeric>
#include <queue>

#include "base/settings.hpp"
#include "collective/team.hpp"

namespace weft::mpi {
namespace {

using collective::NodeMap;
using messaging::PeerList;

// Of a box with up to `volume` ranks. Each prime factor goes to the shortest side that can take it, the greatest first.
std::vector<int> sides_of_box(std::span<const int> extents, int volume) {
  std::vector<int> factors, sides(extents.size(), 1);
  for (int factor = 2; volume > 1; ++factor)
    for (; volume % factor == 0; volume /= factor) factors.push_back(factor);
  for (; !factors.empty(); factors.pop_back()) {
    int* shortest = nullptr;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      if (extents[axis] / sides[axis] % factors.back() == 0 && (!shortest || sides[axis] <= *shortest))
        shortest = &sides[axis];
    if (shortest) *shortest *= factors.back();
  }
  return sides;
}

}  // namespace

bool can_reorder(Communicator& parent, int size) {
  return size == parent.size() && parent.team().shape() == collective::Shape::hierarchical &&
         settings::reorder.enabled();
}

PeerList order_for_grid(Communicator& parent, std::span<const int> extents) {
  const NodeMap& map = parent.team().node_map();
  int common_size = 0;
  for (int node = 0; node < map.node_count(); ++node) common_size = std::gcd(common_size, map.size_of(node));
  const std::vector<int> sides = sides_of_box(extents, common_size);
  std::vector<int> ranks(parent.size());
  for (int rank = 0; rank < parent.size(); ++rank) {
    int box = 0, inside = 0, boxes = 1, volume = 1, rest = rank;
    for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis]) {
      box += rest % extents[axis] / sides[axis] * boxes;
      inside += rest % sides[axis] * volume;
      boxes *= extents[axis] / sides[axis];
      volume *= sides[axis];
    }
    ranks[rank] = map.ranks_by_node[box * volume + inside];
  }
  return PeerList(std::move(ranks));
}

PeerList order_for_graph(Communicator& parent, std::span<const WeightedEdge> edges) {
  constexpr int unplaced = -1;
  const NodeMap& map = parent.team().node_map();
  std::vector<std::vector<std::pair<int, int>>> neighbours(parent.size());
  for (const auto& [from, to, weight] : edges) {
    neighbours[from].emplace_back(to, weight);
    neighbours[to].emplace_back(from, weight);
  }
  std::vector<int> ranks(parent.size(), unplaced);
  for (int node = 0, first_unplaced = 0; node < map.node_count(); ++node) {
    // Of those with equal ties the one found first goes first, which keeps the node's part round.
    std::unordered_map<int, std::pair<std::int64_t, int>> ties;
    std::priority_queue<std::tuple<std::int64_t, int, int>> candidates;
    for (int index = 0; index < map.size_of(node); ++index) {
      while (!candidates.empty() && ranks[std::get<2>(candidates.top())] != unplaced) candidates.pop();
      while (ranks[first_unplaced] != unplaced) ++first_unplaced;
      const int chosen = candidates.empty() ? first_unplaced : std::get<2>(candidates.top());
      ranks[chosen] = map.rank_at(node, index);
      for (const auto& [other, weight] : neighbours[chosen]) {
        auto& [tie, found] = ties.try_emplace(other, 0, ties.size()).first->second;
        candidates.emplace(tie += weight, -found, other);
      }
    }
  }
  std::int64_t gain = 0;
  for (const auto& [from, to, weight] : edges)
    gain +=
        weight * (int{map.node_of(from) != map.node_of(to)} - int{map.node_of(ranks[from]) != map.node_of(ranks[to])});
  return gain > 0 ? PeerList(std::move(ranks)) : PeerList::range(0, parent.size());
}

}  // namespace weft::mpi
