// Collectives among a team's own members, even if the team has a remote group. Roots are members' ranks.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::within_group {

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root);

}  // namespace weft::collective::within_group
