#include "collective/algorithms/segments.hpp"

#include "base/units.hpp"
#include "collective/scratch.hpp"

namespace weft::collective {

std::int64_t segment_size_for(const Team& team) { return std::max(MiB, team.size() * 64 * KiB); }

// With no bytes there is still one segment, so that a rank whose count is zero by mistake stays in step.
Task in_segments(Call call, ReduceArgs args, Task (*reduce)(Call, const ReduceArgs&, Segment)) {
  const Span all{0, args.input.size};
  const std::int64_t segment_size = std::min(all.end, args.whole_elements(segment_size_for(call.team)));
  const bool is_direct = args.wants_all() && args.output.is_contiguous();
  const Scratch scratch(is_direct ? segment_size : 2 * segment_size);
  std::int64_t position = 0;
  do {
    const Span segment = Span{position, position + segment_size}.within(all), part = segment.within(args.wanted());
    std::byte* const result = is_direct ? args.output.base + position : scratch.data() + segment_size;
    co_await reduce(call, args, {args.adjacent_input(segment, result), result, scratch.data(), segment.length()});
    if (call.run.is_spoiled) break;
    if (!is_direct && part.length() > 0)
      args.output.unpack(part.begin - args.position, part.length(), result + (part.begin - position));
    position += segment_size;
  } while (position < all.end);
}

}  // namespace weft::collective
