// The ring algorithm, for large blocks: in each of P - 1 rounds a rank passes on the block that it got last. Every byte
// reaches a rank once, straight between the users' buffers.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::ring {

Task allgather(Call call, Buffer input, const Blocks& outputs);

}  // namespace weft::collective::ring
