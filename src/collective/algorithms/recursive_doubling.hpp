// Reductions by recursive doubling, in log2(P) rounds that each move all the data.
//
// Only neighbouring runs of ranks are combined, lower on the left, so the order of the ranks is kept and every rank
// that computes an element gets the same bits. Unless P is a power of two, some ranks pair up first, which costs a
// reduction two more rounds with all the data.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::recursive_doubling {

Task reduce(Call call, ReduceArgs args);
// A reduce-scatter by halving and then an allgather: twice the rounds, which move twice the data in all.
Task reduce_as_rabenseifner(Call call, ReduceArgs args);
Task scan(Call call, ReduceArgs args, bool includes_self);

}  // namespace weft::collective::recursive_doubling
