// The collectives on a board that only move data. Large data goes in chunks, one a step, so that one rank's copying in
// overlaps the others' copying out.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::on_board {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
// For blocks of equal size.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

}  // namespace weft::collective::on_board
