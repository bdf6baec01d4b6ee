// The collectives. Each of these chooses an algorithm, and only by what all ranks know alike.
//
// Arguments that are passed by reference must outlive the task. For an in-place call, pass the same buffer twice.
#pragma once

#include "collective/blocks.hpp"
#include "collective/team.hpp"
#include "datatype/reducer.hpp"

namespace weft::collective {

using datatype::Reducer;

// A root is a rank among the team's partners. Between two groups the root itself passes this.
inline constexpr int own_root = -1;

Task barrier(Call call);
Task broadcast(Call call, Buffer data, int root);
Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);
Task alltoall_in_place(Call call, const Blocks& blocks);

// Operands are combined in the order of the ranks, except that a commutative operation may go node by node.
Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root);
Task allreduce(Call call, Buffer input, Buffer output, const Reducer& reducer);
// Member i gets the result's bytes from `bounds[i]` to `bounds[i + 1]`.
Task reduce_scatter(Call call, Buffer input, Buffer output, std::span<const std::int64_t> bounds,
                    const Reducer& reducer);
Task scan(Call call, Buffer input, Buffer output, const Reducer& reducer, bool includes_self);

}  // namespace weft::collective
