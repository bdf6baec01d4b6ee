// The ring algorithm, for large blocks: in each of P - 1 rounds a rank passes on the part that it got last. Every byte
// reaches a rank once, straight between the users' buffers.
//
// Uneven parts travel in pieces (Träff and others, 2010), or each round would last as long as the largest takes.
#pragma once

#include "collective/bundle.hpp"
#include "collective/collectives.hpp"

namespace weft::collective::ring {

// Each member has its own part in place.
Task allgather(Call call, Parts parts, std::int64_t piece_size);

}  // namespace weft::collective::ring
