// Cuts a reduction into segments, which bound its scratch memory and keep that in the cache.
#pragma once

#include "collective/reduce_args.hpp"

namespace weft::collective {

// Each place has `length` bytes. `own` is this rank's input, and may be `result`.
struct Segment {
  const std::byte* own;
  std::byte *result, *incoming;
  std::int64_t length;
};

// Enough for each rank's share to be worth a message.
std::int64_t segment_size_for(const Team& team);
// `reduce` leaves a segment's result on the ranks that want it.
Task in_segments(Call call, ReduceArgs args, Task (*reduce)(Call, const ReduceArgs&, Segment));

}  // namespace weft::collective
