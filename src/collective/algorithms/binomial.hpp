// Collectives along a binomial tree, in log2(P) rounds.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::binomial {

// In these two every edge carries all the data, so the root moves log2(P) times as much. A reduction that does not
// commute goes to the first rank, which keeps the order, and takes one more round from there.
Task broadcast(Call call, Buffer data, int root);
Task reduce(Call call, ReduceArgs args);
// Van de Geijn's broadcast: the root scatters the data, and an allgather follows. It takes twice the rounds, and no
// rank sends more than twice the data.
Task scatter_allgather(Call call, Buffer data, int root);

// For small blocks of equal size. The tree is over the nodes, and an edge carries its subtree's blocks in one bundle.
// A node's own ranks talk only with the one that stands for it.
Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);

}  // namespace weft::collective::binomial
