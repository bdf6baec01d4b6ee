// Runs the algorithm that the cost model chooses, among ranks that take no account of their nodes: one for each node,
// or all of a team whose operation cannot go node by node.
#pragma once

#include "collective/bundle.hpp"
#include "collective/reduce_args.hpp"

namespace weft::collective::by_messages {

Task broadcast(Call call, Buffer data, int root);
// Each member has its own part in place.
Task allgather(Call call, Parts parts);
// A reduce or an allreduce, which so many teams run side by side on the same nodes.
Task reduce(Call call, const ReduceArgs& args, int rails = 1);
Task reduce_scatter(Call call, const ReduceArgs& args, std::span<const std::int64_t> bounds);
Task scan(Call call, const ReduceArgs& args, bool includes_self);

}  // namespace weft::collective::by_messages
