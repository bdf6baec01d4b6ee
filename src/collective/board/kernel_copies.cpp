#include "collective/board/kernel_copies.hpp"

#include "base/units.hpp"
#include "collective/algorithms/linear.hpp"
#include "collective/board/copies.hpp"
#include "collective/board/steps.hpp"

namespace weft::collective::on_board {
namespace {

struct Source {
  const std::byte* first;  // null if this member's buffers are not for the kernel
  std::int64_t stride;
  bool prefers_staging;  // the first member's counts
};

// From here on, staging also pushes the program's data out of the cache.
constexpr std::int64_t most_staged = 128 * KiB;

// Each member begins with another, so that no process has all the readers at once.
bool pull_blocks(Call call, Step step, std::int64_t size, const Blocks& outputs) {
  const Team& team = call.team;
  transport::shm::KernelCopy& kernel = team.engine().kernel();
  for (int distance = 1; distance < team.size(); ++distance) {
    const int member = (team.rank() + distance) % team.size();
    const int local_rank = team.engine().node().placement().local_rank_of(team.members()[member]);
    const auto source = posted_value<Source>(call, member, step);
    if (!source.first || !kernel.reaches(local_rank) ||
        !kernel.read(local_rank, outputs[member].base, source.first + team.rank() * source.stride, size))
      return false;
  }
  return true;
}

}  // namespace

Task alltoall_by_kernel(Call call, Blocks inputs, const Blocks& outputs) {
  co_await open_board(call);
  Board& board = *call.team.board;
  const int size = call.team.size(), rank = call.team.rank();
  const Purpose purpose{Purpose::Kind::alltoall, 0, inputs[0].size};
  const bool is_plain = inputs[0].is_contiguous() && outputs[0].is_contiguous() && outputs[0].size >= purpose.size;

  const Step sources = board.next_step();
  co_await room(call, sources);
  const bool prefers_staging =
      rank == 0 && is_plain && purpose.size * (size - 1) < most_staged &&
      board.writer().is_quicker(purpose.size, call.team.engine().kernel().overhead(purpose.size));
  post_value(call, sources, purpose,
             Source{is_plain ? inputs[0].base : nullptr, inputs[1].base - inputs[0].base, prefers_staging});
  co_await posts(call, sources, 0, size);
  const bool agreed = agree(call, sources, size, purpose);
  const bool stages = agreed && posted_value<Source>(call, 0, sources).prefers_staging;
  bool is_complete = agreed && !stages && is_plain && pull_blocks(call, sources, purpose.size, outputs);
  board.finish(sources);
  if (stages) co_await on_board::alltoall(call, inputs, outputs);
  if (stages || !agreed) co_return;

  const Step outcomes = board.next_step();
  co_await room(call, outcomes);
  post_value(call, outcomes, purpose, is_complete);
  if (is_complete) copy_own_block(call, inputs[rank], outputs[rank]);
  co_await posts(call, outcomes, 0, size);
  for (int member = 0; member < size; ++member) is_complete &= posted_value<bool>(call, member, outcomes);
  board.finish(outcomes);
  if (!is_complete) co_await linear::alltoall(call, inputs, outputs);
}

}  // namespace weft::collective::on_board
