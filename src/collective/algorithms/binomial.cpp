#include "collective/algorithms/binomial.hpp"

#include "collective/algorithms/binomial_tree.hpp"
#include "collective/algorithms/bruck.hpp"
#include "collective/algorithms/segments.hpp"
#include "collective/exchange.hpp"

namespace weft::collective::binomial {
namespace {

Task reduce_segment(Call call, const ReduceArgs& args, Segment segment) {
  const PeerList& members = call.team.members();
  const int rank = call.team.rank(), root = args.purpose.root;
  const BinomialTree tree(members.size(), rank, args.reducer->is_commutative ? root : 0);
  const auto whole = [&](const std::byte* bytes) { return Buffer::contiguous(bytes, segment.length); };
  Exchange exchange(call);
  for (int distance = 1; tree.place + distance < tree.end(); distance *= 2, segment.own = segment.result) {
    exchange.receive_promptly(members[tree.number_at(tree.place + distance)], whole(segment.incoming));
    co_await exchange.finish();
    args.combine(call, segment.own, segment.incoming, segment.result, segment.length);
  }
  if (rank != tree.root || rank != root)
    exchange.send(members[rank == tree.root ? root : tree.parent()], whole(segment.own));
  co_await exchange.finish();
  if (rank == root && rank != tree.root) exchange.receive(members[tree.root], whole(segment.result));
  co_await exchange.finish();
}

// One rank's part in a gather or a scatter. A bundle has the blocks of a subtree, node by node.
struct TreeOfNodes {
  TreeOfNodes(Team& team, int root, std::int64_t block)
      : map(team.node_map()),
        root(root),
        node(map.node_of(team.rank())),
        tree(map.node_count(), node, map.node_of(root)),
        stands_for_node(team.members()[team.rank()] == head_of(node)),
        block(block),
        bundle(stands_for_node ? bytes_before(tree.end()) - bytes_before(tree.place) : 0) {}

  int head_of(int other) const { return other == tree.root ? map.members[root] : map.peer_at(other, 0); }
  std::int64_t bytes_before(int place) const {
    const int ranks = map.start_of(tree.number_at(place)) - map.start_of(tree.root);
    return (tree.root + place < tree.size ? ranks : ranks + map.members.size()) * block;
  }
  Buffer of_places(int first, int end) const {
    return bundle.part(bytes_before(first) - bytes_before(tree.place), bytes_before(end) - bytes_before(first));
  }
  Buffer block_at(int index) const { return bundle.part(index * block, block); }
  // In the root's bundle.
  int rank_at(int index) const { return map.ranks_by_node[(map.start_of(tree.root) + index) % map.members.size()]; }

  const NodeMap& map;
  const int root, node;
  const BinomialTree tree;
  const bool stands_for_node;
  const std::int64_t block;
  const Scratch bundle;
};

}  // namespace

Task broadcast(Call call, Buffer data, int root) {
  const PeerList& members = call.team.members();
  const BinomialTree tree(members.size(), call.team.rank(), root);
  Exchange exchange(call);
  if (tree.place != 0) {
    exchange.receive_promptly(members[tree.parent()], data);
    co_await exchange.finish();
  }
  tree.for_each_child([&](int child, int, int) { exchange.send(members[child], data); });
  co_await exchange.finish();
}

Task reduce(Call call, ReduceArgs args) { return in_segments(call, args, reduce_segment); }

Task scatter_allgather(Call call, Buffer data, int root) {
  const PeerList& members = call.team.members();
  const BinomialTree tree(members.size(), call.team.rank(), root);
  const Scratch packed(data.is_contiguous() ? 0 : data.size);
  std::byte* const all = data.is_contiguous() ? data.base : packed.data();
  const std::vector<std::int64_t> bounds = even_bounds(data.size, tree.size);
  const auto pieces = [&](int first, int end) {
    return Buffer::contiguous(all + bounds[first], bounds[end] - bounds[first]);
  };

  Exchange exchange(call);
  if (tree.place == 0)
    datatype::copy(data, pieces(0, tree.size));
  else
    exchange.receive(members[tree.parent()], pieces(tree.place, tree.end()));
  co_await exchange.finish();
  tree.for_each_child([&](int child, int first, int end) { exchange.send(members[child], pieces(first, end)); });
  co_await exchange.finish();
  co_await bruck::allgather_pieces(call, all, bounds, root);
  if (tree.place != 0) datatype::copy(pieces(0, tree.size), data);
}

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  const bool is_root = call.team.rank() == root;
  const TreeOfNodes own(call.team, root, is_root ? outputs[0].size : input.size);
  Exchange exchange(call);
  if (own.stands_for_node) {
    for (int index = 0; index < own.map.size_of(own.node); ++index) {
      if (own.map.rank_at(own.node, index) == call.team.rank())
        copy_own_block(call, input, own.block_at(index));
      else
        exchange.receive(own.map.peer_at(own.node, index), own.block_at(index));
    }
    own.tree.for_each_child(
        [&](int child, int first, int end) { exchange.receive(own.head_of(child), own.of_places(first, end)); });
    co_await exchange.finish();
  }
  if (!is_root)
    exchange.send(own.head_of(own.stands_for_node ? own.tree.parent() : own.node),
                  own.stands_for_node ? own.bundle.all() : input);
  for (int index = 0; is_root && index < call.team.size(); ++index)
    datatype::copy(own.block_at(index), outputs[own.rank_at(index)]);
  co_await exchange.finish();
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  const bool is_root = call.team.rank() == root;
  const TreeOfNodes own(call.team, root, is_root ? inputs[0].size : output.size);
  Exchange exchange(call);
  if (!is_root)
    exchange.receive(own.head_of(own.stands_for_node ? own.tree.parent() : own.node),
                     own.stands_for_node ? own.bundle.all() : output);
  for (int index = 0; is_root && index < call.team.size(); ++index)
    datatype::copy(inputs[own.rank_at(index)], own.block_at(index));
  co_await exchange.finish();
  if (!own.stands_for_node) co_return;
  own.tree.for_each_child(
      [&](int child, int first, int end) { exchange.send(own.head_of(child), own.of_places(first, end)); });
  for (int index = 0; index < own.map.size_of(own.node); ++index) {
    // In place, the root's block may be read-only.
    if (own.map.rank_at(own.node, index) == call.team.rank())
      copy_own_block(call, is_root ? inputs[root] : own.block_at(index), output);
    else
      exchange.send(own.map.peer_at(own.node, index), own.block_at(index));
  }
  co_await exchange.finish();
}

}  // namespace weft::collective::binomial
