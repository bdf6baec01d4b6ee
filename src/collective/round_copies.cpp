// The collectives in rounds that only move data.
#include "base/units.hpp"
#include "collective/by_message.hpp"
#include "collective/in_rounds.hpp"
#include "collective/scratch.hpp"
#include "collective/tree.hpp"

namespace weft::collective::in_rounds {
namespace {

// From this many bytes for each rank, the time goes into bytes and not into rounds.
constexpr std::int64_t large_share = 32 * KiB;

int peer_at(const Team& team, int distance) {
  return team.members()[(team.rank() + distance + team.size()) % team.size()];
}

// The root scatters the data down a tree, and the ranks then pool their pieces.
Task scatter_and_pool(Call call, Buffer data, int root) {
  const Tree tree(call.team, root);
  const Scratch packed(data.is_contiguous() ? 0 : data.size);
  std::byte* const all = data.is_contiguous() ? data.base : packed.data();
  std::vector<std::int64_t> bounds;
  for (int place = 0; place <= tree.size; ++place)
    bounds.push_back(place == tree.size ? data.size : data.size / tree.size * place);
  const auto pieces = [&](int first, int end) {
    return Buffer::contiguous(all + bounds[first], bounds[end] - bounds[first]);
  };

  Exchange exchange(call);
  if (tree.place == 0)
    datatype::copy(data, pieces(0, tree.size));
  else
    exchange.receive(tree.parent(), pieces(tree.place, tree.end()));
  co_await exchange.finish();
  tree.for_each_child([&](int child, int first, int end) { exchange.send(child, pieces(first, end)); });
  co_await exchange.finish();
  // The root's own buffer may be read-only, and so must not be written to even with the same bytes.
  const Scratch spare(tree.place == 0 && data.is_contiguous() ? data.size : 0);
  if (spare.data()) datatype::copy(pieces(0, 1), spare.all());
  co_await pool(call, spare.data() ? spare.data() : all, bounds, root);
  if (tree.place != 0) datatype::copy(pieces(0, tree.size), data);
}

// Each block goes round the ring, straight between the users' buffers.
Task allgather_by_ring(Call call, const Blocks& blocks) {
  const Team& team = call.team;
  Exchange exchange(call);
  for (int age = 0; age < team.size() - 1; ++age) {
    exchange.send(peer_at(team, 1), blocks[(team.rank() - age + team.size()) % team.size()]);
    exchange.receive(peer_at(team, -1), blocks[(team.rank() - age - 1 + team.size()) % team.size()]);
    co_await exchange.finish();
  }
}

}  // namespace

// After each round, a rank has heard from twice as many, directly or not.
Task barrier(Call call) {
  Exchange exchange(call);
  for (int distance = 1; distance < call.team.size(); distance *= 2) {
    exchange.send(peer_at(call.team, distance), Buffer());
    exchange.receive(peer_at(call.team, -distance), Buffer());
    co_await exchange.finish();
  }
}

Task broadcast(Call call, Buffer data, int root) {
  const bool is_large = call.team.size() > 4 && data.size >= large_share * call.team.size();
  return is_large ? scatter_and_pool(call, data, root) : by_message::broadcast(call, data, root);
}

// Bruck's algorithm: a rank holds a run of pieces that starts with its own, and each round doubles the run.
Task pool(Call call, std::byte* all, const std::vector<std::int64_t>& bounds, int first) {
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
    for_each_part(place, count, [&](const Buffer& part) { exchange.send(peer_at(call.team, -distance), part); });
    for_each_part((place + distance) % size, count,
                  [&](const Buffer& part) { exchange.receive(peer_at(call.team, distance), part); });
    co_await exchange.finish();
  }
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const int size = call.team.size(), rank = call.team.rank();
  copy_own_block(call, input, outputs[rank]);
  std::vector<std::int64_t> bounds(1, 0);
  for (int member = 0; member < size; ++member) bounds.push_back(bounds.back() + outputs[member].size);
  if (size == 2 || bounds.back() >= large_share * size) {
    co_await allgather_by_ring(call, outputs);
    co_return;
  }
  const Scratch all(bounds.back());
  outputs[rank].pack(0, outputs[rank].size, all.data() + bounds[rank]);
  co_await pool(call, all.data(), bounds, 0);
  for (int member = 0; member < size; ++member)
    outputs[member].unpack(0, outputs[member].size, all.data() + bounds[member]);
}

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  const Tree tree(call.team, root);
  const std::int64_t block = tree.place == 0 ? outputs[0].size : input.size;
  const Scratch bundle((tree.end() - tree.place) * block);
  Exchange exchange(call);
  tree.for_each_child([&](int child, int first, int end) {
    exchange.receive(child, bundle.part((first - tree.place) * block, (end - first) * block));
  });
  copy_own_block(call, input, tree.place == 0 ? outputs[root] : bundle.all());
  co_await exchange.finish();
  if (tree.place != 0) exchange.send(tree.parent(), bundle.all());
  for (int place = 1; tree.place == 0 && place < tree.size; ++place)
    outputs[tree.rank_at(place)].unpack(0, block, bundle.data() + place * block);
  co_await exchange.finish();
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  const Tree tree(call.team, root);
  const std::int64_t block = tree.place == 0 ? inputs[0].size : output.size;
  const Scratch bundle((tree.end() - tree.place) * block);
  Exchange exchange(call);
  if (tree.place != 0) exchange.receive(tree.parent(), bundle.all());
  for (int place = 1; tree.place == 0 && place < tree.size; ++place)
    inputs[tree.rank_at(place)].pack(0, block, bundle.data() + place * block);
  co_await exchange.finish();
  tree.for_each_child([&](int child, int first, int end) {
    exchange.send(child, bundle.part((first - tree.place) * block, (end - first) * block));
  });
  copy_own_block(call, tree.place == 0 ? inputs[root] : bundle.part(0, block), output);
  co_await exchange.finish();
}

// Bruck's algorithm: a block that has `distance` to go makes one hop for each bit of that number.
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
    exchange.send(peer_at(call.team, hop), outgoing.part(0, length));
    exchange.receive(peer_at(call.team, -hop), incoming.part(0, length));
    co_await exchange.finish();
    length = 0;
    for (int distance = hop; distance < size; distance = (distance + 1) | hop, length += block)
      at(distance).unpack(0, block, incoming.data() + length);
  }
  if (call.run.is_spoiled) {
    // A rank with large blocks exchanges a message with every other, and would wait for those that no hop has brought.
    for (int distance = 3; distance < size; ++distance) {
      if (std::has_single_bit<unsigned>(distance)) continue;
      exchange.send(peer_at(call.team, distance), Buffer());
      exchange.receive(peer_at(call.team, -distance), Buffer());
    }
    co_await exchange.finish();
    co_return;
  }
  for (int distance = 0; distance < size; ++distance)
    copy_own_block(call, at(distance), outputs[(rank - distance + size) % size]);
}

}  // namespace weft::collective::in_rounds
