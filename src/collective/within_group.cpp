#include "collective/within_group.hpp"

#include "base/units.hpp"
#include "collective/algorithms/dissemination.hpp"
#include "collective/algorithms/hierarchical.hpp"
#include "collective/algorithms/linear.hpp"
#include "collective/algorithms/recursive_doubling.hpp"
#include "collective/board/copies.hpp"
#include "collective/board/kernel_copies.hpp"
#include "collective/board/on_gpus.hpp"
#include "collective/board/reductions.hpp"
#include "collective/by_messages.hpp"

namespace weft::collective::within_group {
namespace {

// Beyond this, a tree's parents have more to read than a rank that reduces its share.
constexpr std::int64_t largest_tree_reduction = 4 * KiB;
// In a direct scan the last rank reads everything. A chain has as many steps as ranks, so it needs more to pay.
constexpr std::int64_t largest_direct_scan = 64 * KiB, least_chained_scan = 8 * KiB;

bool is_wide(const Team& team) { return team.size() > on_board::widest_flat_team; }

Task copy_alone(Call call, const Buffer& input, const Buffer& output) {
  copy_own_block(call, input, output);
  return {};
}

Task reduce_on_node(Call call, const ReduceArgs& args, int contributors, Task on_host) {
  if (args.input.size < on_gpus::least_size) return on_host;
  return on_gpus::reduce(call, args, contributors, std::move(on_host));
}

Task allgather_on_node(Call call, const Buffer& input, const Blocks& outputs) {
  std::int64_t largest = outputs[0].size;
  for (int member = 1; !outputs.are_equal() && member < call.team.size(); ++member)
    largest = std::max(largest, outputs[member].size);
  // Among more ranks, a block that is staged once is read by several.
  if (call.team.size() == 2 && largest > largest_staged_block)
    return outputs.are_equal() ? on_board::alltoall_by_kernel(call, Blocks(input, 0), outputs)
                               : linear::allgather(call, input, outputs);
  if (largest < on_gpus::least_size) return on_board::allgather(call, input, outputs);
  return on_gpus::allgather(call, input, outputs, largest);
}

Task allgather_between_nodes(Call call, const Buffer& input, const Blocks& outputs) {
  copy_own_block(call, input, outputs[call.team.rank()]);
  return by_messages::allgather(call, {outputs, call.team.node_map()});
}

bool goes_by_node(Team& team, const Reducer& reducer) {
  return team.shape() == Shape::hierarchical && (reducer.is_commutative || team.node_map().keeps_rank_order());
}

}  // namespace

Task barrier(Call call) {
  switch (call.team.shape()) {
    case Shape::alone: return {};
    case Shape::one_node:
      return is_wide(call.team) ? on_board::reduce_in_tree(call, {{Purpose::Kind::barrier}}) : on_board::barrier(call);
    case Shape::hierarchical: return hierarchical::barrier(call);
    case Shape::one_per_node: break;
  }
  return dissemination::barrier(call);
}

Task broadcast(Call call, Buffer data, int root) {
  switch (call.team.shape()) {
    case Shape::alone: return {};
    case Shape::one_node: return on_board::broadcast(call, data, root);
    case Shape::hierarchical: return hierarchical::broadcast(call, data, root);
    case Shape::one_per_node: break;
  }
  return by_messages::broadcast(call, data, root);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  switch (call.team.shape()) {
    case Shape::alone: return copy_alone(call, input, outputs[0]);
    case Shape::one_node: return allgather_on_node(call, input, outputs);
    case Shape::hierarchical: return hierarchical::allgather(call, input, outputs);
    case Shape::one_per_node: break;
  }
  return allgather_between_nodes(call, input, outputs);
}

Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root) {
  const Buffer wanted = call.team.rank() == root ? output : Buffer();
  return reduce(call, {{Purpose::Kind::reduce, root, input.size}, input, wanted, 0, &reducer});
}

Task reduce(Call call, const ReduceArgs& args) {
  const int size = call.team.size();
  switch (call.team.shape()) {
    case Shape::alone: return copy_alone(call, args.input.part(0, args.output.size), args.output);
    case Shape::one_node:
      if (is_wide(call.team) && args.input.size <= largest_tree_reduction) return on_board::reduce_in_tree(call, args);
      if (size == 2 || args.input.size * size <= on_board::largest_direct_reduction)
        return reduce_on_node(call, args, size, on_board::reduce_directly(call, args, size));
      return reduce_on_node(call, args, size, on_board::reduce_in_shares(call, args));
    default:
      return goes_by_node(call.team, *args.reducer) ? hierarchical::reduce(call, args)
                                                    : by_messages::reduce(call, args);
  }
}

Task reduce_scatter(Call call, const ReduceArgs& args, std::span<const std::int64_t> bounds) {
  if (call.team.shape() <= Shape::one_node) return reduce(call, args);
  return goes_by_node(call.team, *args.reducer) ? hierarchical::reduce_scatter(call, args, bounds)
                                                : by_messages::reduce_scatter(call, args, bounds);
}

Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self) {
  const int size = call.team.size(), contributors = call.team.rank() + includes_self;
  const ReduceArgs prefix{
      {Purpose::Kind::scan, 0, input.size}, input, contributors > 0 ? output : Buffer(), 0, &reducer};
  if (size == 1) return reduce(call, prefix);
  if (call.team.shape() == Shape::one_node) {
    if (!is_wide(call.team) && input.size * size <= largest_direct_scan)
      return reduce_on_node(call, prefix, contributors, on_board::reduce_directly(call, prefix, contributors));
    if (!is_wide(call.team) || input.size >= least_chained_scan * size)
      return reduce_on_node(call, prefix, contributors, on_board::scan_in_chain(call, prefix, includes_self));
    return recursive_doubling::scan(call, prefix, includes_self);
  }
  if (call.team.shape() == Shape::hierarchical && call.team.node_map().keeps_rank_order())
    return hierarchical::scan(call, prefix, includes_self);
  return by_messages::scan(call, prefix, includes_self);
}

}  // namespace weft::collective::within_group
