// The all-to-all in which members post where their blocks are, and the kernel copies them from there. That is one copy,
// where staging takes two.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::on_board {

// For blocks of equal size. If the kernel refuses any member, all send messages instead.
Task alltoall_by_kernel(Call call, Blocks inputs, const Blocks& outputs);

}  // namespace weft::collective::on_board
