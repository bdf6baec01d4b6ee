// Reductions by recursive doubling, in log2(P) rounds. Large data takes Rabenseifner's form, a reduce-scatter by
// recursive halving and then an allgather, which moves about twice the data through a rank.
//
// Only neighbouring runs of ranks are combined, lower on the left, so the order of the ranks is kept and every rank
// that computes an element gets the same bits.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::recursive_doubling {

Task reduce(Call call, ReduceArgs args);
Task scan(Call call, ReduceArgs args, bool includes_self);

}  // namespace weft::collective::recursive_doubling
