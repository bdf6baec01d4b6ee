#include "collective/board/single_step.hpp"

#include "collective/board/steps.hpp"

namespace weft::collective::single_step {
namespace {

// Every member posts its bytes. `read(step)` runs if the first `contributors` agree.
template <class Read>
void run_step(Team& team, const Signature& signature, const Purpose& purpose, const std::byte* own, int contributors,
              Read read) {
  const auto algorithm = [&](Call call) {
    Board& board = *team.board;
    const Board::Step step = board.next_step();
    on_board::room(call, step, purpose.size).block();
    board.fill(board.stage(step, purpose.size), Buffer::contiguous(own, purpose.size), 0, purpose.size);
    on_board::post(call, step, purpose);
    on_board::posts(call, step, 0, contributors).block();
    if (on_board::agree(call, step, contributors, purpose)) read(step);
    board.finish(step);
    return Task();
  };
  team.run(algorithm, signature);
}

void reduce(Team& team, const Signature& signature, Purpose::Kind kind, const std::byte* input, std::byte* output,
            int contributors, const Reducer& reducer) {
  const auto read = [&](Board::Step step) {
    std::array<const std::byte*, on_board::widest_flat_team> operands;
    for (int member = 0; member < contributors; ++member) {
      operands[member] = member == team.rank() ? input : team.board->payload(member, step, signature.bytes);
      if (kind == Purpose::Kind::scan) team.board->prefetch_after(member, step);
    }
    if (contributors > 0) reducer.reduce(std::span(operands).first(contributors), output, signature.bytes);
  };
  run_step(team, signature, {kind, 0, signature.bytes}, input, contributors, read);
}

}  // namespace

[[gnu::flatten]] void barrier(Team& team) {
  run_step(team, {Collective::barrier}, {Purpose::Kind::barrier}, nullptr, team.size(), [](Board::Step) {});
}

[[gnu::flatten]] void allreduce(Team& team, const std::byte* input, std::byte* output, std::int64_t bytes,
                                const Reducer& reducer) {
  reduce(team, {Collective::allreduce, Signature::none, bytes}, Purpose::Kind::allreduce, input, output, team.size(),
         reducer);
}

[[gnu::flatten]] void scan(Team& team, const std::byte* input, std::byte* output, std::int64_t bytes,
                           const Reducer& reducer, bool includes_self) {
  reduce(team, {includes_self ? Collective::scan : Collective::exscan, Signature::none, bytes}, Purpose::Kind::scan,
         input, output, team.rank() + includes_self, reducer);
}

}  // namespace weft::collective::single_step
