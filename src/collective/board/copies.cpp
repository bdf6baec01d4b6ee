#include "collective/board/copies.hpp"

#include "collective/exchange.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "collective/algorithms/binomial.hpp"
#include "collective/board/on_gpus.hpp"
#include "collective/board/steps.hpp"

namespace weft::collective::on_board {
namespace {

constexpr std::int64_t largest_post = 512 * KiB;

// Small chunks let readers start early; large ones need fewer steps. A fifth would have to wait for the readers.
std::int64_t chunk_for(std::int64_t size) { return std::clamp(((size - 1) / (4 * KiB) + 1) * KiB, 8 * KiB, 128 * KiB); }

// How many of a block's bytes lie in the chunk at `position`.
std::int64_t length_at(std::int64_t position, std::int64_t chunk, std::int64_t size) {
  return std::clamp<std::int64_t>(size - position, 0, chunk);
}

// A message goes from GPU to GPU. And between two ranks, each copies half of it, where a board has each copy all.
bool is_better_sent(const Team& team, const Buffer& data) {
  if (data.device()) return data.size >= on_gpus::least_size && on_gpus::shares_gpu_memory(data);
  return team.size() == 2 && data.size >= 64 * KiB && data.is_contiguous() && !team.engine().node().is_oversubscribed();
}

}  // namespace

Task barrier(Call call) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const Purpose purpose{Purpose::Kind::barrier};
  const Step step = board.next_step();
  co_await room(call, step);
  post(call, step, purpose);
  co_await posts(call, step, 0, call.team.size());
  agree(call, step, call.team.size(), purpose);
  board.finish(step);
}

// Readers follow the root's size, so that a buffer of the wrong size does not put them out of step.
// They also follow a root that would rather send messages.
Task broadcast(Call call, Buffer data, int root) {
  co_await open_board(call);
  Board& board = *call.team.board;
  Purpose purpose{Purpose::Kind::broadcast, root, data.size};
  bool is_by_message = call.team.rank() == root && is_better_sent(call.team, data);
  if (is_by_message) purpose = {Purpose::Kind::broadcast_by_message, root};
  purpose.dissenter = call.run.is_spoiled;
  std::int64_t position = 0;
  do {
    const Step step = board.next_step();
    if (call.team.rank() == root) {
      const std::int64_t length = length_at(position, chunk_for(purpose.size), purpose.size);
      co_await room(call, step, length);
      board.fill(board.stage(step, length), data, position, length);
      post(call, step, purpose);
      board.unchecked_broadcast = step;
    } else {
      co_await posts(call, step, root, root + 1);
      board.prefetch_after(root, step);
      const Purpose posted = board.purpose(root, step);
      const Collective operation = call.run.signature->operation;
      is_by_message = posted.is({Purpose::Kind::broadcast_by_message, root}, operation);
      if (!posted.is(purpose, operation) && !is_by_message) note_disagreement(call, root, posted, purpose);
      if (posted.dissenter) note_spoiled(call, root);
      purpose.size = posted.kind == purpose.kind ? posted.size : 0;
      const std::int64_t length = length_at(position, chunk_for(purpose.size), purpose.size);
      data.unpack(position, length_at(position, length, data.size), board.payload(root, step, length));
    }
    board.finish(step);
    position += chunk_for(purpose.size);
  } while (position < purpose.size);
  if (is_by_message) co_await binomial::broadcast(call, data, root);
}

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int size = call.team.size(), rank = call.team.rank();
  Purpose purpose{Purpose::Kind::allgather};
  // A reader takes the length of a post from its own list of blocks, so a hash of that list stands in for the root.
  std::uint32_t hash = 0;
  for (int member = 0; member < size; ++member) {
    purpose.size = std::max(purpose.size, outputs[member].size);
    hash = hash * 0x01000193 + outputs[member].size;
  }
  purpose.root = static_cast<std::int32_t>(hash);
  const std::int64_t chunk = chunk_for(purpose.size);
  bool agreed = true;
  for (std::int64_t position = 0; agreed && (position == 0 || position < purpose.size); position += chunk) {
    const Step step = board.next_step();
    co_await room(call, step);
    const std::int64_t staged = length_at(position, chunk, outputs[rank].size);
    board.fill(board.stage(step, staged), input, position, length_at(position, staged, input.size));
    post(call, step, purpose);
    if (position == 0) copy_own_block(call, input, outputs[rank]);
    co_await posts(call, step, 0, size);
    agreed = agree(call, step, size, purpose);
    for (int distance = 1; agreed && distance < size; ++distance) {
      const int member = (rank + distance) % size;
      const std::int64_t length = length_at(position, chunk, outputs[member].size);
      outputs[member].unpack(position, length, board.payload(member, step, length));
    }
    board.finish(step);
  }
}

// A post holds a chunk of the block for each member after the poster, in order round the team.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int size = call.team.size(), rank = call.team.rank();
  const Purpose purpose{Purpose::Kind::alltoall, 0, inputs[0].size};
  const std::int64_t chunk = std::clamp(largest_post / (size - 1) / KiB * KiB, KiB, 64 * KiB);
  bool agreed = true;
  for (std::int64_t position = 0; agreed && (position == 0 || position < purpose.size); position += chunk) {
    const std::int64_t length = length_at(position, chunk, purpose.size), posted = length * (size - 1);
    const Step step = board.next_step();
    co_await room(call, step);
    std::byte* staged = board.stage(step, posted);
    for (int distance = 1; distance < size; ++distance)
      board.fill(staged + (distance - 1) * length, inputs[(rank + distance) % size], position, length);
    post(call, step, purpose);
    if (position == 0) copy_own_block(call, inputs[rank], outputs[rank]);
    co_await posts(call, step, 0, size);
    agreed = agree(call, step, size, purpose);
    for (int distance = 1; agreed && distance < size; ++distance) {
      const int member = (rank - distance + size) % size;
      outputs[member].unpack(position, length_at(position, length, outputs[member].size),
                             board.payload(member, step, posted) + (distance - 1) * length);
    }
    board.finish(step);
  }
}

}  // namespace weft::collective::on_board
