// Collectives of an intercommunicator. Each group works within itself, and the groups' first members talk.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::between_groups {

// Every member gets, in `theirs`, what the other group's first member has in `ours`.
Task swap(Call call, Buffer ours, Buffer theirs);

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root);
// `output` gets the other group's result, from `position` on.
Task reduce_scatter(Call call, Buffer input, Buffer output, std::int64_t position, const Reducer& reducer);

}  // namespace weft::collective::between_groups
