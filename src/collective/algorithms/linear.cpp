#include "collective/algorithms/linear.hpp"

namespace weft::collective::linear {
namespace {

// Bounds the messages that an all-to-all has under way, however large the team.
constexpr int widest_exchange = 128;

bool is_self(const Team& team, int partner) { return !team.is_inter() && partner == team.rank(); }

}  // namespace

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  const PeerList& partners = call.team.partners();
  Exchange exchange(call);
  if (root == own_root || is_self(call.team, root)) {
    for (int partner = 0; partner < partners.size(); ++partner)
      if (partner != root) exchange.receive_promptly(partners[partner], outputs[partner]);
    if (root != own_root) copy_own_block(call, input, outputs[root]);
  } else {
    exchange.send(partners[root], input);
  }
  co_await exchange.finish();
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  const PeerList& partners = call.team.partners();
  Exchange exchange(call);
  if (root == own_root || is_self(call.team, root)) {
    for (int partner = 0; partner < partners.size(); ++partner)
      if (partner != root) exchange.send(partners[partner], inputs[partner]);
    if (root != own_root) copy_own_block(call, inputs[root], output);
  } else {
    exchange.receive_promptly(partners[root], output);
  }
  co_await exchange.finish();
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const Blocks inputs(input, 0);
  co_await linear::alltoall(call, inputs, outputs);
}

// At each distance a rank sends that far up and receives from that far down, so that no rank is everyone's first
// target. Uneven blocks are mostly empty in a large team, and those need no message.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  const Team& team = call.team;
  const PeerList& partners = team.partners();
  const int rank = team.rank(), circle = std::max(team.size(), partners.size());
  const auto is_sent = [&](const Buffer& block) { return block.size > 0 || inputs.are_equal(); };
  Exchange exchange(call);
  for (int first = team.is_inter() ? 0 : 1, end = 0; end < circle; first = end) {
    end = std::min(circle, first + widest_exchange);
    for (int distance = first; distance < end; ++distance)
      if (const int to = (rank + distance) % circle; to < partners.size() && is_sent(inputs[to]))
        exchange.send(partners[to], inputs[to]);
    for (int distance = first; distance < end; ++distance)
      if (const int from = (rank - distance + circle) % circle; from < partners.size() && is_sent(outputs[from]))
        exchange.receive(partners[from], outputs[from]);
    if (end == circle && !team.is_inter()) copy_own_block(call, inputs[rank], outputs[rank]);
    co_await exchange.finish();
  }
}

// In each round the ranks whose numbers add up to it swap blocks, so that one spare block is enough.
Task alltoall_in_place(Call call, const Blocks& blocks) {
  const Team& team = call.team;
  std::vector<std::byte> spare;
  Exchange exchange(call);
  for (int round = 0; round < team.size(); ++round) {
    const int partner = (round - team.rank() + team.size()) % team.size();
    if (partner == team.rank() || (blocks[partner].size == 0 && !blocks.are_equal())) continue;
    const Buffer block = blocks[partner];
    spare.resize(block.size);
    block.pack(0, block.size, spare.data());
    exchange.send(team.members()[partner], Buffer::contiguous(spare.data(), block.size));
    exchange.receive(team.members()[partner], block);
    co_await exchange.finish();
  }
}

Task along_edges(Call call, const std::vector<Edge>& outgoing, const std::vector<Edge>& incoming) {
  Exchange exchange(call);
  for (const Edge& edge : outgoing) exchange.send(call.team.members()[edge.rank], edge.data);
  for (const Edge& edge : incoming) exchange.receive(call.team.members()[edge.rank], edge.data);
  co_await exchange.finish();
}

}  // namespace weft::collective::linear
