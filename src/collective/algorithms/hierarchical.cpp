#include "collective/algorithms/hierarchical.hpp"

#include "base/units.hpp"
#include "collective/algorithms/linear.hpp"
#include "collective/by_messages.hpp"
#include "collective/choice.hpp"
#include "collective/within_group.hpp"

namespace weft::collective::hierarchical {
namespace {

bool is_leader(Call call) { return call.team.node_team().rank() == 0; }
int own_node(Call call) { return call.team.node_map().node_of(call.team.rank()); }

// A member's rank in this node's team, if it is on this node.
std::optional<int> rank_on_node(Call call, int member) {
  return call.team.node_team().members().rank_of(call.team.members()[member]);
}

// From the leader to the rest of its node, in bundles that stay in the cache if they must be copied.
Task spread_blocks(Call call, const Blocks& blocks, int first, int end) {
  const PeerList& order = call.team.node_map().ranks_by_node;
  for (int next = first; first < end; first = next) {
    if (blocks.are_equal())
      next += static_cast<int>(std::clamp<std::int64_t>(MiB / (blocks[0].size + 1), 1, end - first));
    else
      for (std::int64_t size = blocks[order[next++]].size; next < end && (size += blocks[order[next]].size) <= MiB;)
        ++next;
    const Bundle bundle(blocks, order, first, next);
    co_await within_group::broadcast(call.on_node(), is_leader(call) ? bundle.packed() : bundle.space(), 0);
    if (!is_leader(call)) bundle.unpack();
  }
}

}  // namespace

Task barrier(Call call) {
  co_await within_group::barrier(call.on_node());
  if (is_leader(call)) co_await within_group::barrier(call.along_rail());
  co_await within_group::broadcast(call.on_node(), Buffer(), 0);
}

Task broadcast(Call call, Buffer data, int root) {
  const std::optional<int> root_here = rank_on_node(call, root);
  if (root_here) co_await within_group::broadcast(call.on_node(), data, *root_here);
  if (is_leader(call)) co_await by_messages::broadcast(call.along_rail(), data, call.team.node_map().node_of(root));
  if (!root_here) co_await within_group::broadcast(call.on_node(), data, 0);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const NodeMap& map = call.team.node_map();
  const int node = own_node(call);
  std::vector<Buffer> listed(map.size_of(node));
  for (int index = 0; index < map.size_of(node); ++index) listed[index] = outputs[map.rank_at(node, index)];
  const Blocks of_this_node(std::move(listed));
  co_await within_group::allgather(call.on_node(), input, of_this_node);
  if (is_leader(call)) co_await by_messages::allgather(call.along_rail(), {outputs, map});
  if (map.size_of(node) == 1) co_return;
  co_await spread_blocks(call, outputs, 0, map.start_of(node));
  co_await spread_blocks(call, outputs, map.start_of(node + 1), call.team.size());
}

// The node reduces a share for each leader, the leaders of each share reduce that, and those who want it all collect
// it.
Task reduce(Call call, ReduceArgs args) {
  const Team& node = call.team.node_team();
  const bool has_root = args.purpose.kind == Purpose::Kind::reduce;
  const bool wants_all = !has_root || call.team.rank() == args.purpose.root;
  const int leaders = count_leaders(call.team, args.input.size);
  const bool leads = node.rank() < leaders;
  const std::vector<std::int64_t> bounds = even_bounds(args.input.size, leaders, args.reducer->element_size);
  const Span share = leads ? Span{bounds[node.rank()], bounds[node.rank() + 1]} : Span{0, 0};
  const bool is_direct =
      wants_all && (leaders == 1 || args.output.is_contiguous() ||
                    std::ranges::all_of(bounds, [&](auto at) { return at % args.output.layout->size() == 0; }));
  const Scratch spare(is_direct ? 0 : wants_all ? args.input.size : share.length());
  const Buffer whole = is_direct ? args.output : spare.all();
  const auto share_of = [&](int leader) {
    return leaders == 1 ? whole : whole.part(bounds[leader], bounds[leader + 1] - bounds[leader]);
  };
  const Buffer own = !leads ? Buffer() : wants_all ? share_of(node.rank()) : whole;

  const Purpose on_node(leaders == 1 ? Purpose::Kind::reduce : Purpose::Kind::reduce_scatter, 0, args.input.size);
  co_await within_group::reduce(call.on_node(), {on_node, args.input, own, share.begin, args.reducer});
  const int roots_node = has_root ? call.team.node_map().node_of(args.purpose.root) : 0;
  const bool is_wanted_here = !has_root || roots_node == own_node(call);
  if (leads) {
    const ReduceArgs of_nodes{
        {args.purpose.kind, roots_node, own.size}, own, is_wanted_here ? own : Buffer(), 0, args.reducer};
    co_await by_messages::reduce(call.along_rail(), of_nodes, leaders);
  }
  if (!is_wanted_here) co_return;

  if (has_root) {
    Exchange exchange(call);
    if (leads && !wants_all) exchange.send(call.team.members()[args.purpose.root], own);
    for (int leader = 0; wants_all && leader < leaders; ++leader)
      if (leader != node.rank()) exchange.receive(node.members()[leader], share_of(leader));
    co_await exchange.finish();
  } else if (leaders == 1) {
    co_await within_group::broadcast(call.on_node(), whole, 0);
  } else {
    std::vector<Buffer> listed(node.size());
    for (int leader = 0; leader < leaders; ++leader) listed[leader] = share_of(leader);
    const Blocks shares(std::move(listed));
    co_await within_group::allgather(call.on_node(), own, shares);
  }
  if (wants_all && !is_direct && !call.run.is_spoiled) datatype::copy(whole, args.output);
}

Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds) {
  const NodeMap& map = call.team.node_map();
  const int node = own_node(call);
  Scratch sums(is_leader(call) ? args.input.size : 0), of_this_node(0);
  co_await within_group::reduce(call.on_node(), args.input, sums.all(), *args.reducer, 0);
  Blocks results;
  if (is_leader(call)) {
    const auto size_at = [&](int position) {
      return bounds[map.ranks_by_node[position] + 1] - bounds[map.ranks_by_node[position]];
    };
    Scratch by_node(map.keeps_rank_order() ? 0 : args.input.size);
    std::vector<std::int64_t> node_bounds{0}, local_bounds{0};
    for (int other = 0; other < map.node_count(); ++other) {
      std::int64_t& end = node_bounds.emplace_back(node_bounds.back());
      for (int position = map.start_of(other); position < map.start_of(other + 1); end += size_at(position++)) {
        if (by_node.data())
          copy_bytes(by_node.data() + end, sums.data() + bounds[map.ranks_by_node[position]], size_at(position));
        if (other == node) local_bounds.push_back(local_bounds.back() + size_at(position));
      }
    }
    if (by_node.data()) sums = std::move(by_node);
    of_this_node = Scratch(local_bounds.back());
    const ReduceArgs of_nodes{args.purpose, sums.all(), of_this_node.all(), node_bounds[node], args.reducer};
    co_await by_messages::reduce_scatter(call.along_rail(), of_nodes, node_bounds);
    results = pieces_of(of_this_node.data(), local_bounds);
  }
  co_await linear::scatter(call.on_node(), results, args.output, 0);
}

// The leaders scan their nodes' totals. Each then puts what came before its node in front of its own input.
Task scan(Call call, ReduceArgs args, bool includes_self) {
  const std::int64_t size = args.input.size;
  const bool has_prefix = is_leader(call) && own_node(call) > 0;
  const Scratch total(is_leader(call) ? size : 0), prefix(has_prefix ? size : 0);
  co_await within_group::reduce(call.on_node(), args.input, total.all(), *args.reducer, 0);
  if (is_leader(call))
    co_await by_messages::scan(call.along_rail(), {args.purpose, total.all(), prefix.all(), 0, args.reducer}, false);
  if (has_prefix) args.combine(call, prefix.data(), args.adjacent_input({0, size}, total.data()), total.data(), size);
  co_await within_group::scan(call.on_node(), has_prefix ? total.all() : args.input, args.output, *args.reducer,
                              includes_self);
  if (has_prefix && !includes_self) datatype::copy(prefix.all(), args.output);
}

}  // namespace weft::collective::hierarchical
