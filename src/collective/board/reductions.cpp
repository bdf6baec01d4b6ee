#include "collective/board/reductions.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "collective/board/on_gpus.hpp"
#include "collective/board/steps.hpp"

namespace weft::collective::on_board {
namespace {

constexpr std::int64_t direct_chunk = 64 * KiB, largest_share = 32 * KiB, largest_chunk = 256 * KiB;

// Reduces `part` of the chunk that was posted at `step`.
void reduce_posts(Call call, const ReduceArgs& args, Step step, Span chunk, Span part, int contributors,
                  const std::byte* own, std::byte* out) {
  std::vector<const std::byte*>& operands = call.team.operands;
  operands.resize(contributors);
  for (int member = 0; member < contributors; ++member) {
    const std::byte* first = member == call.team.rank() ? own : call.team.board->payload(member, step, chunk.length());
    operands[member] = first + (part.begin - chunk.begin);
  }
  args.reducer->reduce(operands, out, part.length());
}

}  // namespace

// In a team of two, the leaf of a reduction posts all its chunks and reads nothing, so the root must count as many
// steps. From the size at which members vote on GPUs, the leaf notices by itself.
void finish_in_disagreement(Call call, const ReduceArgs& args, Step step) {
  Board& board = *call.team.board;
  Step last = step;
  if (call.team.size() == 2 && args.purpose.kind == Purpose::Kind::reduce) {
    const Purpose& theirs = board.purpose(1 - call.team.rank(), step);
    const std::int64_t chunk_size = args.whole_elements(direct_chunk);
    if (theirs.kind == Purpose::Kind::reduce && theirs.root == call.team.rank() && theirs.size < on_gpus::least_size)
      for (std::int64_t position = chunk_size; position < theirs.size; position += chunk_size) last = board.next_step();
  }
  board.finish(last);
}

Task reduce_directly(Call call, ReduceArgs args, int contributors) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const Span all{0, args.input.size};
  const std::int64_t chunk_size = all.end <= direct_chunk ? direct_chunk : args.whole_elements(direct_chunk);
  // An in-place result that is moved to the front could overwrite input that is still to be read.
  const bool reads_own_input =
      args.input.is_contiguous() && (args.position == 0 || args.input.base != args.output.base);
  const bool is_root = args.purpose.kind == Purpose::Kind::reduce && args.purpose.root == call.team.rank();
  const bool reads_alone = args.purpose.kind == Purpose::Kind::reduce_scatter && reads_own_input;
  std::vector<std::byte> packed_result;
  for (std::int64_t position = 0; position == 0 || position < all.end; position += chunk_size) {
    const Span chunk = Span{position, position + chunk_size}.within(all), part = chunk.within(args.wanted());
    const Step step = board.next_step();
    const bool has_post = !is_root || !reads_own_input;
    if (has_post) {
      co_await room(call, step, chunk.length());
      std::byte* const staged = board.stage(step, chunk.length());
      if (!reads_alone || part.length() < chunk.length()) board.fill(staged, args.input, position, chunk.length());
      post(call, step, args.purpose);
    }
    bool agreed = true;
    // The first posts show a disagreement, even to a member that wants none of their bytes.
    if (part.length() > 0 || (position == 0 && (is_root || args.purpose.kind != Purpose::Kind::reduce))) {
      co_await posts(call, step, 0, contributors);
      agreed = agree(call, step, contributors, args.purpose);
    }
    if (!agreed) {
      // A member with another size may run an algorithm that waits for every post.
      if (!has_post) {
        co_await room(call, step);
        post(call, step, args.purpose);
      }
      finish_in_disagreement(call, args, step);
      break;
    }
    if (part.length() > 0) {
      const std::byte* own =
          reads_own_input ? args.input.base + position : board.payload(call.team.rank(), step, chunk.length());
      const std::int64_t place = part.begin - args.position;
      if (args.output.is_contiguous()) {
        reduce_posts(call, args, step, chunk, part, contributors, own, args.output.base + place);
      } else {
        packed_result.resize(part.length());
        reduce_posts(call, args, step, chunk, part, contributors, own, packed_result.data());
        args.output.unpack(place, part.length(), packed_result.data());
      }
    }
    board.finish(step);
  }
}

// Each round posts a chunk of input, then collects the chunk before it, and then reduces its own share of the new one.
// So there is one wait for the others in a round, and not two.
Task reduce_in_shares(Call call, ReduceArgs args) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int size = call.team.size(), rank = call.team.rank();
  const Span all{0, args.input.size};
  const std::int64_t share_size =
      args.whole_elements(std::min({largest_share, largest_chunk / size, all.end / size + 1}));
  const std::int64_t chunk_size = share_size * size;
  const auto share_of = [=](int member, std::int64_t position) {
    return Span{position + member * share_size, position + (member + 1) * share_size}.within(all);
  };

  Step results = 0;
  for (std::int64_t position = 0;; position += chunk_size) {
    const Span chunk = Span{position, position + chunk_size}.within(all), own_share = share_of(rank, position);
    const Step inputs = chunk.length() > 0 ? board.next_step() : 0;
    const std::byte* own = nullptr;
    if (inputs) {
      co_await room(call, inputs);
      std::byte* staged = board.stage(inputs, chunk.length());
      // Nobody else reads this rank's share, which can stay where it is unless it needs packing.
      const Span kept = args.input.is_contiguous() && own_share.length() > 0 ? own_share : Span{chunk.end, chunk.end};
      board.fill(staged, args.input, position, kept.begin - position);
      board.fill(staged + (kept.end - position), args.input, kept.end, chunk.end - kept.end);
      own = args.input.is_contiguous() ? args.input.base + position : staged;
      post(call, inputs, args.purpose);
    }

    for (int distance = 0; results && distance < size; ++distance) {
      const int member = (rank + distance) % size;
      const Span share = share_of(member, position - chunk_size), part = share.within(args.wanted());
      if (part.length() == 0) continue;
      co_await posts(call, results, member, member + 1);
      args.output.unpack(part.begin - args.position, part.length(),
                         board.payload(member, results, share.length()) + (part.begin - share.begin));
    }
    if (results) board.finish(results);
    if (!inputs) break;

    co_await posts(call, inputs, 0, size);
    if (!agree(call, inputs, size, args.purpose)) {
      board.finish(inputs);
      break;
    }
    results = board.next_step();
    co_await room(call, results);
    if (own_share.length() > 0)
      reduce_posts(call, args, inputs, chunk, own_share, size, own, board.stage(results, own_share.length()));
    post(call, results, args.purpose);
    board.finish(inputs);
  }
}

Task scan_in_chain(Call call, ReduceArgs args, bool includes_self) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int rank = call.team.rank();
  const bool is_last = rank + 1 == call.team.size();
  const std::int64_t chunk_size = args.whole_elements(direct_chunk);
  bool agreed = true;
  for (std::int64_t position = 0; agreed && position < args.input.size; position += chunk_size) {
    const std::int64_t length = std::min(chunk_size, args.input.size - position);
    const Step step = board.next_step();
    co_await room(call, step);
    std::byte* const staged = board.stage(step, length);
    if (rank == 0 || !args.input.is_contiguous()) board.fill(staged, args.input, position, length);
    const std::byte* before = nullptr;
    // The last rank's result need go nowhere but to its buffer.
    std::byte* const result =
        is_last && includes_self && args.output.is_contiguous() ? args.output.base + position : staged;
    if (rank > 0) {
      co_await posts(call, step, rank - 1, rank);
      agreed = agrees(call, step, rank - 1, args.purpose);
      before = agreed ? board.payload(rank - 1, step, length) : nullptr;
      const std::byte* const own = args.input.is_contiguous() ? args.input.base + position : staged;
      if (agreed && (includes_self || !is_last)) args.reducer->reduce(std::array{before, own}, result, length);
    }
    post(call, step, agreed ? args.purpose : board.purpose(rank - 1, step));
    if (agreed && result == staged && args.output.size > 0)
      args.output.unpack(position, length, includes_self ? staged : before);
    board.finish(step);
  }
}

Task reduce_in_tree(Call call, ReduceArgs args) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int rank = call.team.rank();
  const std::int64_t length = args.input.size;
  const Collective operation = call.run.signature->operation;
  const Step up = board.next_step(), down = board.next_step();
  co_await room(call, up);
  std::byte* partial = board.stage(up, length);
  board.fill(partial, args.input, 0, length);
  std::vector<const std::byte*>& operands = call.team.operands;
  operands.assign(1, partial);
  Purpose purpose = args.purpose;
  for (const int child : board.children) {
    co_await posts(call, up, child, child + 1);
    const Purpose& theirs = board.purpose(child, up);
    if (const int dissenter = theirs.is(purpose, operation) ? theirs.dissenter : child)
      purpose.dissenter = dissenter;
    else
      operands.push_back(board.payload(child, up, length));
  }
  if (rank == 0) {
    board.note_all_posted(up);
    co_await room(call, down);
    partial = board.stage(down, length);
  }
  if (length > 0) args.reducer->reduce(operands, partial, length);
  post(call, rank == 0 ? down : up, purpose);

  co_await posts(call, down, 0, 1);
  board.note_all_posted(up);
  if (const Purpose& first = board.purpose(0, down); !first.is(purpose, operation))
    note_disagreement(call, 0, first, purpose);
  else if (first.dissenter)
    note_disagreement(call, first.dissenter, board.purpose(first.dissenter, up), purpose);
  else
    args.output.unpack(0, args.output.size, board.payload(0, down, length) + args.position);
  board.finish(down);
}

}  // namespace weft::collective::on_board
