// Collectives among a team's members through their board. Large data goes in chunks, one a step, so that one rank's
// copying in overlaps the others' copying out.
#pragma once

#include "collective/fold.hpp"

namespace weft::collective::on_board {

// Up to this many members, all read each other's posts. In a wider team that would take longer than a tree's levels.
inline constexpr int widest_flat_team = 16;
// Up to this many bytes from all members together, reading everything beats the extra step of dividing the work.
inline constexpr std::int64_t largest_direct_fold = 32 << 10;

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
// For blocks of equal size.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);
// The same with one copy. If that fails for any member, all send messages instead.
Task alltoall_by_kernel(Call call, Blocks inputs, const Blocks& outputs);

// Each member posts its input, and reduces the first `contributors` inputs by itself.
Task fold_directly(Call call, Fold fold, int contributors);
// Finishes the first step of a reduction, in which every member has posted and some disagree.
void finish_in_disagreement(Call call, const Fold& fold, Board::Step step);
// Each member reduces a share of all the inputs and posts the result. The bits are the same as `fold_directly` gives.
Task fold_in_shares(Call call, Fold fold);
// Each member adds its input to the post of the one before, and posts that. The bits are those of `fold_directly`.
Task scan_in_chain(Call call, Fold fold, bool includes_self);
// Each member reduces its children's posts with its input and posts that. All read the first member's result.
// With no bytes, it is a barrier.
Task fold_in_tree(Call call, Fold fold);

}  // namespace weft::collective::on_board
