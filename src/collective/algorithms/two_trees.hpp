// Pipelined broadcast and reduction along two binary trees (Sanders, Speck and Träff).
//
// Each tree carries half of the data, and a rank has children in at most one. So no rank sends or receives more than
// the data, which is the least that the root can. With S segments they take S + log2(P) rounds.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::two_trees {

// Both need three ranks or more, and the reduction an operation that commutes.
Task broadcast(Call call, Buffer data, int root, std::int64_t segment_size);
Task reduce(Call call, ReduceArgs args, std::int64_t segment_size);

}  // namespace weft::collective::two_trees
