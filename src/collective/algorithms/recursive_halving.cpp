#include "collective/algorithms/recursive_halving.hpp"

#include "collective/algorithms/bruck.hpp"
#include "collective/algorithms/segments.hpp"
#include "collective/exchange.hpp"

namespace weft::collective::recursive_halving {
namespace {

// A rank holds partial results for a run of blocks that starts with its own. Each round gives the run's second half to
// the rank whose run starts there. What is left is the rank's own block, in its place in the segment's result.
Task halve(Call call, const ReduceArgs& args, Segment segment, std::span<const std::int64_t> bounds) {
  const Team& team = call.team;
  const auto for_each_part = [&](int distance, int count, auto visit) {
    for_each_part_of_run((team.rank() + distance) % team.size(), count, team.size(),
                         [&](int first, int end) { visit(bounds[first], bounds[end] - bounds[first]); });
  };
  Exchange exchange(call);
  for (int held = team.size(); held > 1; held -= held / 2, segment.own = segment.result) {
    const int given = held / 2, kept = held - given;
    for_each_part(kept, given, [&](std::int64_t position, std::int64_t length) {
      exchange.send(team.peer_at(kept), Buffer::contiguous(segment.own + position, length));
    });
    for_each_part(0, given, [&](std::int64_t position, std::int64_t length) {
      exchange.receive(team.peer_at(-kept), Buffer::contiguous(segment.incoming + position, length));
    });
    co_await exchange.finish();
    for_each_part(0, given, [&](std::int64_t position, std::int64_t length) {
      args.combine(call, segment.incoming + position, segment.own + position, segment.result + position, length);
    });
    for_each_part(given, kept - given, [&](std::int64_t position, std::int64_t length) {
      datatype::copy(Buffer::contiguous(segment.own + position, length),
                     Buffer::contiguous(segment.result + position, length));
    });
  }
}

Task allreduce_segment(Call call, const ReduceArgs& args, Segment segment) {
  const std::vector<std::int64_t> bounds = even_bounds(segment.length, call.team.size(), args.reducer->element_size);
  co_await halve(call, args, segment, bounds);
  if (!call.run.is_spoiled) co_await bruck::allgather_pieces(call, segment.result, bounds, std::nullopt);
}

}  // namespace

// A segment has a slice of every block.
Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds) {
  const int size = call.team.size(), rank = call.team.rank();
  const std::int64_t element = args.reducer->element_size, slices = args.input.size / segment_size_for(call.team) + 1;
  const auto slice_of = [&](int member, std::int64_t slice) {
    const std::int64_t length = ((bounds[member + 1] - bounds[member]) / element + slices - 1) / slices * element;
    const std::int64_t begin = bounds[member] + slice * length;
    return Span{begin, std::min(begin + length, bounds[member + 1])};
  };
  std::int64_t segment_size = 0;
  for (int member = 0; member < size; ++member) segment_size += slice_of(member, 0).length();
  const Scratch work(segment_size), incoming(segment_size);
  // In place, the result would overwrite input that is still to be read.
  const Scratch result(slices > 1 && args.input.base == args.output.base ? args.output.size : 0);
  const Buffer output = result.data() ? result.all() : args.output;

  std::vector<std::int64_t> packed_bounds(size + 1);
  for (std::int64_t slice = 0; slice < slices && !call.run.is_spoiled; ++slice) {
    const bool is_direct = slices == 1 && args.input.is_contiguous();
    for (int member = 0; member < size; ++member) {
      const Span part = slice_of(member, slice);
      if (!is_direct && part.length() > 0)
        args.input.pack(part.begin, part.length(), work.data() + packed_bounds[member]);
      packed_bounds[member + 1] = packed_bounds[member] + part.length();
    }
    co_await halve(call, args, {is_direct ? args.input.base : work.data(), work.data(), incoming.data()},
                   packed_bounds);
    if (const Span own = slice_of(rank, slice); own.length() > 0 && !call.run.is_spoiled)
      output.unpack(own.begin - bounds[rank], own.length(), work.data() + packed_bounds[rank]);
  }
  if (!call.run.is_spoiled) datatype::copy(output, args.output);
}

Task allreduce(Call call, ReduceArgs args) { return in_segments(call, args, allreduce_segment); }

}  // namespace weft::collective::recursive_halving
