// Large collectives within a node whose buffers are all on GPUs. Messages go from GPU to GPU, where a board would
// take every byte through the host. No rank knows where the others' buffers lie, so each of these starts with a vote,
// and runs the algorithm on the board unless all agree.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::on_gpus {

// From this size the vote is lost in the time that a collective on the host takes.
inline constexpr std::int64_t least_size = 512 << 10;

// Whether messages from the buffer can go from GPU to GPU.
bool shares_gpu_memory(const Buffer& buffer);

Task allgather(Call call, Buffer input, const Blocks& outputs, std::int64_t largest_block);
// This rank wants the reduction of the first `contributors` inputs. `on_host` is the algorithm on the board.
Task reduce(Call call, ReduceArgs args, int contributors, Task on_host);

}  // namespace weft::collective::on_gpus
