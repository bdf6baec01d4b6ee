#include "collective/single_step.hpp"

#include "collective/board_steps.hpp"

namespace weft::collective::single_step {
namespace {

// Every member posts its bytes. `read(step)` runs if they all agree.
template <class Read>
void run_step(Team& team, const Signature& signature, const Purpose& purpose, const std::byte* own, Read read) {
  const auto algorithm = [&](Call call) {
    Board& board = *team.board;
    const Board::Step step = board.next_step();
    on_board::room(call, step).wait();
    board.fill(board.stage(step, purpose.size), Buffer::contiguous(own, purpose.size), 0, purpose.size);
    on_board::post(call, step, purpose);
    on_board::posts(call, step, 0, team.size()).wait();
    if (on_board::agree(call, step, team.size(), purpose)) read(step);
    board.finish(step);
    return Task();
  };
  team.run(algorithm, signature);
}

}  // namespace

[[gnu::flatten]] void barrier(Team& team) {
  run_step(team, {Collective::barrier}, {Purpose::Kind::barrier}, nullptr, [](Board::Step) {});
}

[[gnu::flatten]] void allreduce(Team& team, const std::byte* input, std::byte* output, std::int64_t bytes,
                                const Reducer& reducer) {
  const auto read = [&](Board::Step step) {
    std::array<const std::byte*, on_board::widest_flat_team> operands;
    for (int member = 0; member < team.size(); ++member)
      operands[member] = member == team.rank() ? input : team.board->payload(member, step, bytes);
    reducer.reduce(std::span(operands).first(team.size()), output, bytes);
  };
  run_step(team, {Collective::allreduce, Signature::none, bytes}, {Purpose::Kind::allreduce, 0, bytes}, input, read);
}

}  // namespace weft::collective::single_step
