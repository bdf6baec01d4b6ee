// A scan along a pipelined chain. With S segments it takes S + P - 2 rounds, and a rank sends the data once.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective::chain {

Task scan(Call call, ReduceArgs args, bool includes_self, std::int64_t segment_size);

}  // namespace weft::collective::chain
