#include "collective/split.hpp"

#include <map>

#include "collective/algorithms/linear.hpp"
#include "collective/by_messages.hpp"
#include "collective/within_group.hpp"

namespace weft::collective {
namespace {

// Evenly spaced peers need no list.
struct Summary {
  int size, first, stride;
};

PeerList in_order_of_keys(std::vector<int> ranks, std::span<const SplitChoice> choices, const PeerList& peers) {
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return +choices[rank].key; });
  for (int& rank : ranks) rank = peers[rank];
  return PeerList(std::move(ranks));
}

Task split_as_leader(Call call, SplitChoice own, PeerList& members) {
  const NodeMap& map = call.team.node_map();
  const int node = map.node_of(call.team.rank()), count = map.size_of(node);
  std::vector<SplitChoice> choices(call.team.size());
  const auto choice_at = [&](int index) -> const SplitChoice& { return choices[map.rank_at(node, index)]; };
  std::vector<Buffer> listed(count);
  for (int index = 0; index < count; ++index) listed[index] = Buffer::of(choice_at(index));
  const Blocks of_this_node(std::move(listed)), of_all(Buffer::of(choices[0]), sizeof own);
  co_await linear::gather(call.on_node(), Buffer::of(own), of_this_node, 0);
  co_await by_messages::allgather(call.along_rail(), {of_all, map});

  struct Group {
    std::vector<int> numbers;  // its ranks, and then its peers if they must be sent
    Summary summary;
  };
  std::map<std::int64_t, Group> groups;
  for (int index = 0; index < count; ++index)
    if (const std::int64_t color = choice_at(index).color; color >= 0) groups[color];
  for (int rank = 0; rank < call.team.size(); ++rank)
    if (const auto found = groups.find(+choices[rank].color); found != groups.end())
      found->second.numbers.push_back(rank);
  for (auto& [color, group] : groups) {
    const PeerList peers = in_order_of_keys(std::exchange(group.numbers, {}), choices, call.team.members());
    group.summary = {peers.size(), peers[0], peers.stride()};
    if (peers.stride() == 0) group.numbers = peers.to_vector();
    if (color == own.color) members = peers;
  }
  Exchange exchange(call);
  for (int index = 1; index < count; ++index) {
    if (choice_at(index).color < 0) continue;
    const Group& group = groups[+choice_at(index).color];
    exchange.send(map.peer_at(node, index), Buffer::of(group.summary));
    if (!group.numbers.empty()) exchange.send(map.peer_at(node, index), Buffer::of_all(group.numbers));
  }
  co_await exchange.finish();
}

Task split_as_follower(Call call, SplitChoice own, PeerList& members) {
  const int leader = call.team.node_team().members()[0];
  Summary summary{};
  std::vector<int> peers;
  Exchange exchange(call);
  exchange.send(leader, Buffer::of(own));
  if (own.color >= 0) exchange.receive(leader, Buffer::of(summary));
  co_await exchange.finish();
  if (summary.stride == 0) peers.resize(summary.size);
  if (!peers.empty()) exchange.receive(leader, Buffer::of_all(peers));
  co_await exchange.finish();
  members =
      summary.stride == 0 ? PeerList(std::move(peers)) : PeerList::range(summary.first, summary.size, summary.stride);
}

Task split_as_equal(Call call, SplitChoice own, PeerList& members) {
  std::vector<SplitChoice> choices(call.team.size());
  const Blocks places(Buffer::of(choices[0]), sizeof own);
  co_await within_group::allgather(call, Buffer::of(own), places);
  members = peers_with(own.color, choices, call.team.members());
}

}  // namespace

PeerList peers_with(std::int64_t color, std::span<const SplitChoice> choices, const PeerList& peers) {
  std::vector<int> ranks;
  for (int rank = 0; color >= 0 && rank < peers.size(); ++rank)
    if (choices[rank].color == color) ranks.push_back(rank);
  return in_order_of_keys(std::move(ranks), choices, peers);
}

Task split(Call call, SplitChoice own, PeerList& members) {
  if (call.team.shape() != Shape::hierarchical) return split_as_equal(call, own, members);
  return (call.team.node_team().rank() == 0 ? split_as_leader : split_as_follower)(call, own, members);
}

}  // namespace weft::collective
