#include "collective/bruck.hpp"

#include <bit>

#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::bruck {

// A rank holds a run of pieces that starts with its own, and each round doubles the run.
Task allgather_packed(Call call, std::byte* all, const std::vector<std::int64_t>& bounds, int first) {
  const int size = call.team.size(), place = (call.team.rank() - first + size) % size;
  // A run may wrap round the end, and is then two messages.
  const auto for_each_part = [&](int start, int count, auto visit) {
    const auto part = [&](int begin, int end) {
      return Buffer::contiguous(all + bounds[begin], bounds[end] - bounds[begin]);
    };
    visit(part(start, std::min(size, start + count)));
    if (start + count > size) visit(part(0, start + count - size));
  };
  Exchange exchange(call);
  for (int distance = 1; distance < size; distance *= 2) {
    const int count = std::min(distance, size - distance);
    for_each_part(place, count, [&](const Buffer& part) { exchange.send(call.team.peer_at(-distance), part); });
    for_each_part((place + distance) % size, count,
                  [&](const Buffer& part) { exchange.receive(call.team.peer_at(distance), part); });
    co_await exchange.finish();
  }
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const int size = call.team.size(), rank = call.team.rank();
  copy_own_block(call, input, outputs[rank]);
  std::vector<std::int64_t> bounds(1, 0);
  for (int member = 0; member < size; ++member) bounds.push_back(bounds.back() + outputs[member].size);
  const Scratch all(bounds.back());
  outputs[rank].pack(0, outputs[rank].size, all.data() + bounds[rank]);
  co_await allgather_packed(call, all.data(), bounds, 0);
  for (int member = 0; member < size; ++member)
    outputs[member].unpack(0, outputs[member].size, all.data() + bounds[member]);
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
