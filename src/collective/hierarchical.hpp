// Hierarchical collectives, for a team that has several ranks on some of several nodes. The ranks of a node work
// through shared memory, and only each node's first member, its leader, uses the network.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::hierarchical {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
// Operands are combined node by node.
Task reduce(Call call, ReduceArgs args);

}  // namespace weft::collective::hierarchical
