// Bruck's algorithms: log2(P) rounds for any P, in which blocks travel in bundles. An allgather brings each byte to a
// rank once, and an all-to-all moves half of a rank's blocks in each round.
#pragma once

#include "collective/bundle.hpp"
#include "collective/collectives.hpp"

namespace weft::collective::bruck {

// Each member has its own part in place.
Task allgather(Call call, Parts parts);
// The same for the pieces of `all` between the bounds. With a root, they count round the team from there, and the root
// has them all and is sent nothing.
Task allgather_pieces(Call call, std::byte* all, std::span<const std::int64_t> bounds, std::optional<int> root);
// For blocks of equal size.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

}  // namespace weft::collective::bruck
