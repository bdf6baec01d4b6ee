#include "collective/collectives.hpp"

#include "collective/between_groups.hpp"
#include "collective/by_message.hpp"
#include "collective/on_board.hpp"
#include "collective/within_group.hpp"

namespace weft::collective {
namespace {

constexpr std::int64_t KiB = 1024;

// Up to this many bytes from all ranks together, reading everything beats the extra step of dividing the work.
constexpr std::int64_t largest_direct_fold = 32 * KiB;

Task copy_alone(Call call, const Buffer& input, const Buffer& output) {
  copy_own_block(call, input, output);
  return {};
}

Task fold(Call call, const on_board::Fold& fold) {
  const int size = call.team.size();
  if (size == 1) return copy_alone(call, fold.input.part(0, fold.output.size), fold.output);
  const bool is_direct = size == 2 || fold.input.size * size <= largest_direct_fold;
  return is_direct ? on_board::fold_directly(call, fold, size) : on_board::fold_in_shares(call, fold);
}

}  // namespace

namespace within_group {

Task barrier(Call call) { return call.team.size() == 1 ? Task() : on_board::barrier(call); }

Task broadcast(Call call, Buffer data, int root) {
  return call.team.size() == 1 ? Task() : on_board::broadcast(call, data, root);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  if (call.team.size() == 1) return copy_alone(call, input, outputs[0]);
  return on_board::allgather(call, input, outputs);
}

Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root) {
  return fold(
      call,
      {{Purpose::Kind::reduce, root, input.size}, input, call.team.rank() == root ? output : Buffer(), 0, &reducer});
}

}  // namespace within_group

Task barrier(Call call) { return call.team.is_inter() ? between_groups::barrier(call) : within_group::barrier(call); }

Task broadcast(Call call, Buffer data, int root) {
  return call.team.is_inter() ? between_groups::broadcast(call, data, root) : within_group::broadcast(call, data, root);
}

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  return by_message::gather(call, input, outputs, root);
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  return by_message::scatter(call, inputs, output, root);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  if (call.team.is_inter()) return by_message::allgather(call, input, outputs);
  return within_group::allgather(call, input, outputs);
}

Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  const Team& team = call.team;
  if (!team.is_inter() && team.size() > 1 && inputs.are_equal()) return on_board::alltoall(call, inputs, outputs);
  return by_message::alltoall(call, inputs, outputs);
}

Task alltoall_in_place(Call call, const Blocks& blocks) {
  if (call.team.size() == 1) return {};
  if (blocks.are_equal()) return on_board::alltoall(call, blocks, blocks);
  return by_message::alltoall_in_place(call, blocks);
}

Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root) {
  if (call.team.is_inter()) return between_groups::reduce(call, input, output, reducer, root);
  return within_group::reduce(call, input, output, reducer, root);
}

Task allreduce(Call call, Buffer input, Buffer output, const Reducer& reducer) {
  if (call.team.is_inter()) return between_groups::reduce_scatter(call, input, output, 0, reducer);
  return fold(call, {{Purpose::Kind::allreduce, 0, input.size}, input, output, 0, &reducer});
}

Task reduce_scatter(Call call, Buffer input, Buffer output, std::int64_t position, const Reducer& reducer) {
  if (call.team.is_inter()) return between_groups::reduce_scatter(call, input, output, position, reducer);
  return fold(call, {{Purpose::Kind::reduce_scatter, 0, input.size}, input, output, position, &reducer});
}

Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self) {
  const int contributors = call.team.rank() + includes_self;
  const on_board::Fold prefix{
      {Purpose::Kind::scan, 0, input.size}, input, contributors ? output : Buffer(), 0, &reducer};
  return call.team.size() == 1 ? fold(call, prefix) : on_board::fold_directly(call, prefix, contributors);
}

}  // namespace weft::collective
