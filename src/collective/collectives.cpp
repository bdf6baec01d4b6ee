#include "collective/collectives.hpp"

#include "collective/algorithms/between_groups.hpp"
#include "collective/algorithms/binomial.hpp"
#include "collective/algorithms/bruck.hpp"
#include "collective/algorithms/by_node.hpp"
#include "collective/algorithms/linear.hpp"
#include "collective/board/copies.hpp"
#include "collective/board/kernel_copies.hpp"
#include "collective/choice.hpp"
#include "collective/within_group.hpp"

namespace weft::collective {
namespace {

Algorithm choose_for_blocks(Call call, Pattern pattern, const Blocks& blocks, std::int64_t block_size) {
  if (call.team.is_inter() || call.team.shape() <= Shape::one_node) return Algorithm::linear;
  return choose(call, {pattern, blocks.are_equal() ? block_size : 0, blocks.are_equal()}).algorithm;
}

Task alltoall_by_messages(Call call, const Blocks& inputs, const Blocks& outputs) {
  switch (choose_for_blocks(call, Pattern::alltoall, inputs, inputs[0].size)) {
    case Algorithm::bruck: return bruck::alltoall(call, inputs, outputs);
    case Algorithm::by_node: return by_node::alltoall(call, inputs, outputs);
    default:
      return &inputs == &outputs ? linear::alltoall_in_place(call, outputs) : linear::alltoall(call, inputs, outputs);
  }
}

bool exchanges_on_board(Team& team, const Blocks& blocks) {
  return !team.is_inter() && blocks.are_equal() && team.shape() == Shape::one_node;
}

}  // namespace

Task barrier(Call call) { return call.team.is_inter() ? between_groups::barrier(call) : within_group::barrier(call); }

Task broadcast(Call call, Buffer data, int root) {
  return call.team.is_inter() ? between_groups::broadcast(call, data, root) : within_group::broadcast(call, data, root);
}

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  switch (choose_for_blocks(call, Pattern::gather, outputs, input.size)) {
    case Algorithm::binomial: return binomial::gather(call, input, outputs, root);
    case Algorithm::by_node: return by_node::gather(call, input, outputs, root);
    default: return linear::gather(call, input, outputs, root);
  }
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  switch (choose_for_blocks(call, Pattern::scatter, inputs, output.size)) {
    case Algorithm::binomial: return binomial::scatter(call, inputs, output, root);
    case Algorithm::by_node: return by_node::scatter(call, inputs, output, root);
    default: return linear::scatter(call, inputs, output, root);
  }
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  if (call.team.is_inter()) return linear::allgather(call, input, outputs);
  return within_group::allgather(call, input, outputs);
}

Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  if (exchanges_on_board(call.team, inputs))
    return inputs[0].size <= within_group::largest_staged_block ? on_board::alltoall(call, inputs, outputs)
                                                                : on_board::alltoall_by_kernel(call, inputs, outputs);
  return alltoall_by_messages(call, inputs, outputs);
}

Task alltoall_in_place(Call call, const Blocks& blocks) {
  if (exchanges_on_board(call.team, blocks)) return on_board::alltoall(call, blocks, blocks);
  return alltoall_by_messages(call, blocks, blocks);
}

Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root) {
  if (call.team.is_inter()) return between_groups::reduce(call, input, output, reducer, root);
  return within_group::reduce(call, input, output, reducer, root);
}

Task allreduce(Call call, Buffer input, Buffer output, const Reducer& reducer) {
  if (call.team.is_inter()) return between_groups::reduce_scatter(call, input, output, 0, reducer);
  return within_group::reduce(call, {{Purpose::Kind::allreduce, 0, input.size}, input, output, 0, &reducer});
}

Task reduce_scatter(Call call, Buffer input, Buffer output, std::span<const std::int64_t> bounds,
                    const Reducer& reducer) {
  const std::int64_t position = bounds[call.team.rank()];
  if (call.team.is_inter()) return between_groups::reduce_scatter(call, input, output, position, reducer);
  const ReduceArgs args{{Purpose::Kind::reduce_scatter, 0, input.size}, input, output, position, &reducer};
  return within_group::reduce_scatter(call, args, bounds);
}

Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self) {
  return within_group::scan(call, input, output, reducer, includes_self);
}

}  // namespace weft::collective
