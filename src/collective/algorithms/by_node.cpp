#include "collective/algorithms/by_node.hpp"

#include <cstring>

#include "base/units.hpp"
#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::by_node {
namespace {

// A block in a bundle: its size, which only one end may know, and then its bytes unless they are many.
class Entry {
 public:
  static constexpr std::int64_t largest_block = 2 * KiB, header = sizeof(std::int16_t), room = header + largest_block;

  static Entry write(std::byte* place, const Buffer& block) {
    const auto size = static_cast<std::int16_t>(std::min(block.size, largest_block + 1));
    std::memcpy(place, &size, header);
    if (block.size <= largest_block) block.pack(0, block.size, place + header);
    return Entry(place);
  }
  explicit Entry(std::byte* place) : place_(place) { std::memcpy(&size_, place, header); }

  bool has_bytes() const { return size_ <= largest_block; }
  Buffer whole() const { return Buffer::contiguous(place_, header + (has_bytes() ? size_ : 0)); }
  std::byte* end() const { return place_ + whole().size; }

  // Puts the block from `peer` in its place, now or by a message.
  void deliver(Call call, Exchange& exchange, int peer, const Buffer& space) const {
    if (!has_bytes()) return exchange.receive(peer, space);
    check_room(call, peer, size_, space);
    space.unpack(0, std::min<std::int64_t>(size_, space.size), place_ + header);
  }

 private:
  std::byte* place_;
  std::int16_t size_;
};

// The root has this many bundles under way.
constexpr int nodes_at_once = 16;

Task gather_at_root(Call call, Buffer input, const Blocks& outputs) {
  const NodeMap& map = call.team.node_map();
  const int rank = call.team.rank(), own_node = map.node_of(rank);
  const std::int64_t room = map.largest_node * Entry::room;
  const Scratch bundles(std::min(nodes_at_once, map.node_count()) * room);
  Exchange exchange(call);
  copy_own_block(call, input, outputs[rank]);
  for (int index = 0; index < map.size_of(own_node); ++index)
    if (const int other = map.rank_at(own_node, index); other != rank)
      exchange.receive(map.members[other], outputs[other]);
  for (int first = 0; first < map.node_count(); first += nodes_at_once) {
    const int end = std::min(first + nodes_at_once, map.node_count());
    for (int node = first; node < end; ++node)
      if (node != own_node) exchange.receive(map.peer_at(node, 0), bundles.part((node - first) * room, room));
    co_await exchange.finish();
    for (int node = first; node < end; ++node) {
      std::byte* next = bundles.data() + (node - first) * room;
      for (int index = 0; node != own_node && index < map.size_of(node); ++index, next = Entry(next).end())
        Entry(next).deliver(call, exchange, map.peer_at(node, index), outputs[map.rank_at(node, index)]);
    }
  }
  co_await exchange.finish();
}

Task scatter_from_root(Call call, const Blocks& inputs, Buffer output) {
  const NodeMap& map = call.team.node_map();
  const int rank = call.team.rank(), own_node = map.node_of(rank);
  const Scratch bundles(std::min(nodes_at_once, map.node_count()) * map.largest_node * Entry::room);
  Exchange exchange(call);
  for (int first = 0; first < map.node_count(); first += nodes_at_once) {
    std::byte* next = bundles.data();
    for (int node = first; node < std::min(first + nodes_at_once, map.node_count()); ++node) {
      std::byte* const start = next;
      for (int index = 0; node != own_node && index < map.size_of(node); ++index)
        next = Entry::write(next, inputs[map.rank_at(node, index)]).end();
      if (node != own_node) exchange.send(map.peer_at(node, 0), Buffer::contiguous(start, next - start));
      for (int index = 0; index < map.size_of(node); ++index) {
        const int other = map.rank_at(node, index);
        if (other != rank && (node == own_node || inputs[other].size > Entry::largest_block))
          exchange.send(map.members[other], inputs[other]);
      }
    }
    co_await exchange.finish();
  }
  copy_own_block(call, inputs[rank], output);
}

// A node's rank serves every n-th node, where n is the size of its own. They count from there, so that the nodes do not
// all send to the same one at once.
struct Service {
  Service(const NodeMap& map, int home, int server) : map(map), home(home), first(server), stride(map.size_of(home)) {}

  // Calls `visit(node, before)`, with the number of ranks on the nodes before. Returns that of all.
  std::int64_t for_each_node(auto visit) const {
    std::int64_t before = 0;
    for (int distance = first; distance < map.node_count(); distance += stride) {
      const int node = (home + distance) % map.node_count();
      visit(node, std::exchange(before, before + map.size_of(node)));
    }
    return before;
  }
  std::int64_t ranks() const {
    return for_each_node([](int, std::int64_t) {});
  }

  const NodeMap& map;
  const int home, first, stride;
};

}  // namespace

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  const NodeMap& map = call.team.node_map();
  const int node = map.node_of(call.team.rank()), roots_peer = map.members[root];
  if (call.team.rank() == root) co_return co_await gather_at_root(call, input, outputs);
  const bool is_leader = call.team.node_team().rank() == 0, is_near_root = node == map.node_of(root);
  const int count = is_leader ? map.size_of(node) : 1;
  const Scratch entries(is_near_root ? 0 : count * Entry::room);
  Exchange exchange(call);
  if (!is_near_root) {
    for (int index = 1; index < count; ++index)
      exchange.receive(map.peer_at(node, index), entries.part(index * Entry::room, Entry::room));
    co_await exchange.finish();
    std::byte* end = Entry::write(entries.data(), input).end();
    for (int index = 1; index < count; ++index) {
      const Buffer entry = Entry(entries.data() + index * Entry::room).whole();
      std::memmove(std::exchange(end, end + entry.size), entry.base, entry.size);
    }
    exchange.send(is_leader ? roots_peer : map.peer_at(node, 0), entries.part(0, end - entries.data()));
  }
  if (is_near_root || input.size > Entry::largest_block) exchange.send(roots_peer, input);
  co_await exchange.finish();
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  const NodeMap& map = call.team.node_map();
  const int node = map.node_of(call.team.rank()), roots_peer = map.members[root];
  if (call.team.rank() == root) co_return co_await scatter_from_root(call, inputs, output);
  const bool is_leader = call.team.node_team().rank() == 0, is_near_root = node == map.node_of(root);
  const int count = is_leader ? map.size_of(node) : 1;
  const Scratch entries(is_near_root ? 0 : count * Entry::room);
  Exchange exchange(call);
  exchange.receive(is_leader || is_near_root ? roots_peer : map.peer_at(node, 0),
                   is_near_root ? output : entries.all());
  co_await exchange.finish();
  if (is_near_root) co_return;
  Entry entry(entries.data());
  entry.deliver(call, exchange, roots_peer, output);
  for (int index = 1; index < count; ++index) {
    entry = Entry(entry.end());
    exchange.send(map.peer_at(node, index), entry.whole());
  }
  co_await exchange.finish();
}

// A block goes to the rank of its node that serves its destination's, then to the rank there that serves its source's,
// and then home. A server holds a row for each rank of its node, with a block for each rank that it serves.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  const NodeMap& map = call.team.node_map();
  const Team& local = call.team.node_team();
  const int home = map.node_of(call.team.rank()), count = local.size(), servers = std::min(count, map.node_count());
  const std::int64_t block = inputs[0].size;
  const Service own(map, home, local.rank());
  const std::int64_t row = own.ranks() * block;
  const Scratch all(call.team.size() * block), rows(count * row), columns(count * row);
  Exchange exchange(call);
  // Calls `trade(server, bytes)` with each server's part of `all`, after `copy(rank, place)` for its blocks.
  const auto for_each_server = [&](auto copy, auto trade) {
    std::byte* next = all.data();
    for (int server = 0; server < servers; ++server) {
      std::byte* const start = next;
      Service(map, home, server).for_each_node([&](int node, std::int64_t) {
        for (int index = 0; index < map.size_of(node); ++index, next += block) copy(map.rank_at(node, index), next);
      });
      trade(local.members()[server], Buffer::contiguous(start, next - start));
    }
  };
  const auto nothing = [](int, const auto&) {};

  for_each_server([&](int rank, std::byte* place) { inputs[rank].pack(0, block, place); },
                  [&](int server, const Buffer& bytes) { exchange.send(server, bytes); });
  for (int index = 0; local.rank() < servers && index < count; ++index)
    exchange.receive(local.members()[index], rows.part(index * row, row));
  co_await exchange.finish();

  // The message to a node has its sources for each destination in turn. So what comes back has a piece of each row.
  own.for_each_node([&](int node, std::int64_t before) {
    std::byte* next = columns.data() + before * count * block;
    for (std::int64_t destination = before; destination < before + map.size_of(node); ++destination)
      for (int source = 0; source < count; ++source, next += block)
        copy_bytes(next, rows.data() + source * row + destination * block, block);
  });
  own.for_each_node([&](int node, std::int64_t before) {
    const int partner = map.peer_at(node, (home - node + map.node_count()) % map.node_count() % map.size_of(node));
    const std::int64_t position = before * count * block, length = map.size_of(node) * (count * block);
    exchange.send(partner, columns.part(position, length));
    exchange.receive(partner, rows.part(position, length));
  });
  co_await exchange.finish();

  own.for_each_node([&](int node, std::int64_t before) {
    const std::int64_t piece = map.size_of(node) * block;
    for (int index = 0; index < count; ++index)
      copy_bytes(columns.data() + index * row + before * block, rows.data() + before * count * block + index * piece,
                 piece);
  });
  for (int index = 0; local.rank() < servers && index < count; ++index)
    exchange.send(local.members()[index], columns.part(index * row, row));
  for_each_server(nothing, [&](int server, const Buffer& bytes) { exchange.receive(server, bytes); });
  co_await exchange.finish();
  if (call.run.is_spoiled) co_return;
  for_each_server(
      [&](int rank, std::byte* place) { copy_own_block(call, Buffer::contiguous(place, block), outputs[rank]); },
      nothing);
}

}  // namespace weft::collective::by_node
