// Bruck's algorithms, for small blocks: log2(P) rounds for any P, in which blocks travel in bundles. An allgather
// brings each byte to a rank once, and an all-to-all moves half of a rank's blocks in each round.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::bruck {

Task allgather(Call call, Buffer input, const Blocks& outputs);
// Fills `all` on every member. The member `first + i`, counting round the team, starts with [bounds[i], bounds[i + 1]).
Task allgather_packed(Call call, std::byte* all, const std::vector<std::int64_t>& bounds, int first);
// For blocks of equal size.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

}  // namespace weft::collective::bruck
