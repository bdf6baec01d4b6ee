// Hierarchical collectives, for a team that has several ranks on some of several nodes. The ranks of a node work
// through shared memory, and only its first member, its leader, uses the network. So the rounds and bytes there are
// those of one rank a node. A large reduction has several leaders, each with a share of the data.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::hierarchical {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
// In these, operands are combined node by node. A scan needs the ranks in that order too.
Task reduce(Call call, ReduceArgs args);
Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds);
Task scan(Call call, ReduceArgs args, bool includes_self);

}  // namespace weft::collective::hierarchical
