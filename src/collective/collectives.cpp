#include "collective/collectives.hpp"

#include "base/units.hpp"
#include "collective/between_groups.hpp"
#include "collective/binomial.hpp"
#include "collective/board_copies.hpp"
#include "collective/board_kernel_copies.hpp"
#include "collective/bruck.hpp"
#include "collective/linear.hpp"
#include "collective/pairwise.hpp"
#include "collective/within_group.hpp"

namespace weft::collective {
namespace {

// Forwarding in bundles saves messages and connections, but moves each byte several times.
constexpr std::int64_t largest_bundled_block = 8 * KiB, largest_bundled_alltoall_block = 256;
// From here on, the time of a reduce-scatter goes into bytes and not into rounds.
constexpr std::int64_t least_paired_block = 32 * KiB;
constexpr int fewest_ranks_to_bundle = 6;

bool bundles(Team& team, const Blocks& blocks, std::int64_t block_size, std::int64_t largest = largest_bundled_block) {
  return !team.is_inter() && blocks.are_equal() && block_size <= largest && team.size() >= fewest_ranks_to_bundle &&
         team.shape() != Shape::one_node;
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
  if (bundles(call.team, outputs, input.size)) return binomial::gather(call, input, outputs, root);
  return linear::gather(call, input, outputs, root);
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  if (bundles(call.team, inputs, output.size)) return binomial::scatter(call, inputs, output, root);
  return linear::scatter(call, inputs, output, root);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  if (call.team.is_inter()) return linear::allgather(call, input, outputs);
  return within_group::allgather(call, input, outputs);
}

Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  if (exchanges_on_board(call.team, inputs))
    return inputs[0].size <= within_group::largest_staged_block ? on_board::alltoall(call, inputs, outputs)
                                                                : on_board::alltoall_by_kernel(call, inputs, outputs);
  if (bundles(call.team, inputs, inputs[0].size, largest_bundled_alltoall_block))
    return bruck::alltoall(call, inputs, outputs);
  return linear::alltoall(call, inputs, outputs);
}

Task alltoall_in_place(Call call, const Blocks& blocks) {
  if (exchanges_on_board(call.team, blocks)) return on_board::alltoall(call, blocks, blocks);
  if (bundles(call.team, blocks, blocks[0].size, largest_bundled_alltoall_block))
    return bruck::alltoall(call, blocks, blocks);
  return linear::alltoall_in_place(call, blocks);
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
  const int size = call.team.size();
  if (call.team.shape() == Shape::one_per_node &&
      (size == 2 || (reducer.is_commutative && input.size >= least_paired_block * size)))
    return pairwise::reduce_scatter(call, args, bounds);
  return within_group::reduce(call, args);
}

Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self) {
  return within_group::scan(call, input, output, reducer, includes_self);
}

}  // namespace weft::collective
