#include "collective/algorithms/bruck.hpp"

#include <bit>
#include <list>

#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::bruck {
namespace {

// A rank holds a run of parts that starts with its own, and each round doubles the run.
Task double_runs(Call call, Parts parts, std::optional<int> root) {
  const int size = call.team.size(), place = (call.team.rank() - root.value_or(0) + size) % size;
  std::list<Bundle> outgoing, incoming;
  Exchange exchange(call);
  for (int distance = 1; distance < size; distance *= 2) {
    const int count = std::min(distance, size - distance);
    for_each_part_of_run(place, root && place == distance ? 0 : count, size, [&](int first, int end) {
      exchange.send(call.team.peer_at(-distance), outgoing.emplace_back(parts.bundle(first, end)).packed());
    });
    for_each_part_of_run((place + distance) % size, root && place == 0 ? 0 : count, size, [&](int first, int end) {
      exchange.receive(call.team.peer_at(distance), incoming.emplace_back(parts.bundle(first, end)).space());
    });
    co_await exchange.finish();
    std::ranges::for_each(incoming, &Bundle::unpack);
    outgoing.clear();
    incoming.clear();
  }
}

}  // namespace

Task allgather(Call call, Parts parts) { return double_runs(call, parts, std::nullopt); }

Task allgather_pieces(Call call, std::byte* all, std::span<const std::int64_t> bounds, std::optional<int> root) {
  const Blocks pieces = pieces_of(all, bounds);
  const NodeMap one_each(call.team.members(), nullptr);
  co_await double_runs(call, {pieces, one_each}, root);
}

// A block that has `distance` to go makes one hop for each bit of that number.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  const int size = call.team.size(), rank = call.team.rank();
  const std::int64_t block = inputs[0].size;
  const Scratch by_distance(size * block), outgoing(size / 2 * block), incoming(size / 2 * block);
  const auto at = [&](int distance) { return by_distance.part(distance * block, block); };
  for (int distance = 0; distance < size; ++distance) datatype::copy(inputs[(rank + distance) % size], at(distance));
  Exchange exchange(call);
  for (int hop = 1; hop < size; hop *= 2) {
    std::int64_t length = 0;
    for (int distance = hop; distance < size; distance = (distance + 1) | hop, length += block)
      at(distance).pack(0, block, outgoing.data() + length);
    exchange.send(call.team.peer_at(hop), outgoing.part(0, length));
    exchange.receive(call.team.peer_at(-hop), incoming.part(0, length));
    co_await exchange.finish();
    length = 0;
    for (int distance = hop; distance < size; distance = (distance + 1) | hop, length += block)
      at(distance).unpack(0, block, incoming.data() + length);
  }
  if (call.run.is_spoiled) {
    // A rank with large blocks exchanges a message with every other, and would wait for those that no hop has brought.
    for (int distance = 3; distance < size; ++distance) {
      if (std::has_single_bit<unsigned>(distance)) continue;
      exchange.send(call.team.peer_at(distance), Buffer());
      exchange.receive(call.team.peer_at(-distance), Buffer());
    }
    co_await exchange.finish();
    co_return;
  }
  for (int distance = 0; distance < size; ++distance)
    copy_own_block(call, at(distance), outputs[(rank - distance + size) % size]);
}

}  // namespace weft::collective::bruck
