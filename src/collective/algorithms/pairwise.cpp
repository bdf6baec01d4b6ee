#include "collective/algorithms/pairwise.hpp"

#include <array>

#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::pairwise {

Task reduce_scatter(Call call, ReduceArgs args, std::span<const std::int64_t> bounds) {
  const Team& team = call.team;
  const int rank = team.rank(), size = team.size();
  const std::int64_t length = args.output.size;
  const auto block_of = [&](int member) {
    return args.input.part(bounds[member], bounds[member + 1] - bounds[member]);
  };
  // In place, the result would overwrite blocks that are still to be sent.
  const bool is_direct =
      args.input.is_contiguous() && args.output.is_contiguous() && args.output.base != args.input.base;
  const bool receives_in_place = is_direct && size == 2;
  const Scratch scratch(receives_in_place ? 0 : is_direct ? length : 2 * length);
  std::byte* const result = is_direct ? args.output.base : scratch.data() + length;
  std::byte* const incoming = receives_in_place ? result : scratch.data();
  const std::byte* own = args.input.is_contiguous() ? args.input.base + args.position : result;
  if (!args.input.is_contiguous() && length > 0) args.input.pack(args.position, length, result);

  Exchange exchange(call);
  for (int distance = 1; distance < size; ++distance, own = result) {
    const int from = (rank - distance + size) % size;
    exchange.receive(team.members()[from], Buffer::contiguous(incoming, length));
    exchange.send(team.peer_at(distance), block_of((rank + distance) % size));
    co_await exchange.finish();
    std::array<const std::byte*, 2> operands{incoming, own};
    if (from > rank) std::swap(operands[0], operands[1]);
    if (!call.run.is_spoiled) args.reducer->reduce(operands, result, length);
  }
  if (!is_direct && !call.run.is_spoiled) args.output.unpack(0, length, result);
}

}  // namespace weft::collective::pairwise
