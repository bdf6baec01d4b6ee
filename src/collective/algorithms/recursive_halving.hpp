// Recursive halving on a circulant graph (Träff, 2024), for operations that commute and any number of ranks.
//
// A reduce-scatter takes log2(P) rounds, rounded up, in which a rank sends P - 1 of the P blocks. Neither can be less.
// An allreduce adds an allgather, and so has twice of both. Each element is computed by one rank alone.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::recursive_halving {

// Member i gets the result's bytes from `bounds[i]` to `bounds[i + 1]`.
Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds);
Task allreduce(Call call, ReduceArgs args);

}  // namespace weft::collective::recursive_halving
