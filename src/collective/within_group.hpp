// Collectives among a team's own members, even if the team has a remote group. Roots are members' ranks.
// Each chooses its algorithm by the size and by how the team lies on the nodes.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::within_group {

// Larger blocks go by the kernel or by a GPU, which copy once where a board copies twice.
inline constexpr std::int64_t largest_staged_block = 24 << 10;

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root);
// A reduce, an allreduce or, on one node, a reduce-scatter.
Task reduce(Call call, const ReduceArgs& args);
Task reduce_scatter(Call call, const ReduceArgs& args, std::span<const std::int64_t> bounds);
Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self);

}  // namespace weft::collective::within_group
