// Reduce-scatter by pairwise exchange, in P - 1 rounds. A rank sends and receives each block once, which is the least
// that can do.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::pairwise {

// Member i gets the result's bytes from `bounds[i]` to `bounds[i + 1]`. Among more than two, the operation must
// commute.
Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds);

}  // namespace weft::collective::pairwise
