// Collectives among a team's members for where there is no shared memory. They take a logarithmic number of rounds of
// messages, or, for large data, move no more bytes through a rank than about twice the data.
#pragma once

#include "collective/fold.hpp"

namespace weft::collective::in_rounds {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);

// These three are for small blocks of equal size, which they forward in bundles.
Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

// Fills `all` on every member. The member `first + i`, counting round the team, starts with [bounds[i], bounds[i + 1]).
Task pool(Call call, std::byte* all, const std::vector<std::int64_t>& bounds, int first);

Task fold(Call call, Fold fold);
Task scan(Call call, Fold fold, bool includes_self);

}  // namespace weft::collective::in_rounds
