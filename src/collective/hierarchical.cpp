#include "collective/hierarchical.hpp"

#include "collective/bruck.hpp"
#include "collective/exchange.hpp"
#include "collective/scratch.hpp"
#include "collective/within_group.hpp"

namespace weft::collective::hierarchical {
namespace {

Call on_node(Call call) { return {call.run, *call.team.hierarchy().node}; }
Call among_leaders(Call call) { return {call.run, *call.team.hierarchy().leaders}; }
bool is_leader(Call call) { return call.team.hierarchy().leaders != nullptr; }

// A member's rank in this node's team, if it is on this node.
std::optional<int> rank_on_node(Call call, int member) {
  return call.team.hierarchy().node->members().rank_of(call.team.members()[member]);
}

// The rank, among the leaders, of the leader of a member's node.
int leader_for(Call call, int member) {
  const transport::Placement& placement = call.team.engine().node().placement();
  const PeerList& leaders = call.team.hierarchy().leaders->members();
  int leader = 0;
  while (placement.node_of(leaders[leader]) != placement.node_of(call.team.members()[member])) ++leader;
  return leader;
}

}  // namespace

Task barrier(Call call) {
  co_await within_group::barrier(on_node(call));
  if (is_leader(call)) co_await within_group::barrier(among_leaders(call));
  co_await within_group::broadcast(on_node(call), Buffer(), 0);
}

Task broadcast(Call call, Buffer data, int root) {
  const std::optional<int> root_here = rank_on_node(call, root);
  if (root_here) co_await within_group::broadcast(on_node(call), data, *root_here);
  if (is_leader(call)) co_await within_group::broadcast(among_leaders(call), data, leader_for(call, root));
  if (!root_here) co_await within_group::broadcast(on_node(call), data, 0);
}

// The blocks are packed node by node, so that each node's are one piece for the leaders' allgather.
Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const Hierarchy& hierarchy = call.team.hierarchy();
  std::vector<std::int64_t> bounds(1, 0), node_bounds;
  for (int i = 0; i < call.team.size(); ++i) bounds.push_back(bounds.back() + outputs[hierarchy.ranks_by_node[i]].size);
  for (const int start : hierarchy.node_starts) node_bounds.push_back(bounds[start]);
  const Scratch all(bounds.back());
  const auto block_at = [&](int i) { return all.part(bounds[i], bounds[i + 1] - bounds[i]); };

  std::vector<Buffer> listed(hierarchy.node->size());
  for (int i = 0; i < hierarchy.node->size(); ++i) listed[i] = block_at(hierarchy.node_starts[hierarchy.own_node] + i);
  const Blocks of_this_node(std::move(listed));
  co_await within_group::allgather(on_node(call), input, of_this_node);
  if (is_leader(call)) co_await bruck::allgather_packed(among_leaders(call), all.data(), node_bounds, 0);
  co_await within_group::broadcast(on_node(call), all.all(), 0);
  for (int i = 0; i < call.team.size(); ++i) datatype::copy(block_at(i), outputs[hierarchy.ranks_by_node[i]]);
}

Task reduce(Call call, ReduceArgs args) {
  const bool has_root = args.purpose.kind == Purpose::Kind::reduce;
  const std::optional<int> root_here = has_root ? rank_on_node(call, args.purpose.root) : std::nullopt;
  const Scratch spare(!args.wants_all() && (is_leader(call) || !has_root) ? args.input.size : 0);
  const Buffer whole = args.wants_all() ? args.output : spare.all();

  co_await within_group::reduce(on_node(call), args.input, whole, *args.reducer, 0);
  if (is_leader(call)) {
    const ReduceArgs of_nodes{args.purpose, whole, has_root && !root_here ? Buffer() : whole, 0, args.reducer};
    co_await within_group::reduce(among_leaders(call), of_nodes);
  }
  if (!has_root) {
    co_await within_group::broadcast(on_node(call), whole, 0);
    if (!args.wants_all() && !call.run.is_spoiled)
      args.output.unpack(0, args.output.size, spare.data() + args.position);
  } else if (root_here.value_or(0) != 0) {
    const Team& node = *call.team.hierarchy().node;
    Exchange exchange(call);
    if (node.rank() == 0) exchange.send(call.team.members()[args.purpose.root], whole);
    if (node.rank() == root_here) exchange.receive(node.members()[0], whole);
    co_await exchange.finish();
  }
}

}  // namespace weft::collective::hierarchical
