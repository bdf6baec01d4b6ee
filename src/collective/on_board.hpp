// Collectives among a team's members through their board. Large data goes in chunks, one a step, so that one rank's
// copying in overlaps the others' copying out.
#pragma once

#include "collective/fold.hpp"

namespace weft::collective::on_board {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
// For blocks of equal size.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

// Each member posts its input, and reduces the first `contributors` inputs by itself.
Task fold_directly(Call call, Fold fold, int contributors);
// Each member reduces a share of all the inputs and posts the result. The bits are the same as `fold_directly` gives.
Task fold_in_shares(Call call, Fold fold);

}  // namespace weft::collective::on_board
