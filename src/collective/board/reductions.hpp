// The reductions on a board. An element's operations keep rank order, and are grouped alike whoever computes it.
// Large data goes in chunks, one a step.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::on_board {

// Up to this many members, all read each other's posts. In a wider team that would take longer than a tree's levels.
inline constexpr int widest_flat_team = 16;
// Up to this many bytes from all members together, reading everything beats the extra step of dividing the work.
inline constexpr std::int64_t largest_direct_reduction = 32 << 10;

// Each member posts its input, and reduces the first `contributors` inputs by itself.
Task reduce_directly(Call call, ReduceArgs args, int contributors);
// Finishes the first step of a reduction, in which every member has posted and some disagree.
void finish_in_disagreement(Call call, const ReduceArgs& args, Board::Step step);
// Each member reduces a share of all the inputs and posts the result. The bits are the same as `reduce_directly` gives.
Task reduce_in_shares(Call call, ReduceArgs args);
// Each member adds its input to the post of the one before, and posts that. The bits are those of `reduce_directly`.
Task scan_in_chain(Call call, ReduceArgs args, bool includes_self);
// Each member reduces its children's posts with its input and posts that. All read the first member's result.
// With no bytes, it is a barrier.
Task reduce_in_tree(Call call, ReduceArgs args);

}  // namespace weft::collective::on_board
