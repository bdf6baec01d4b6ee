// The collectives that programs run most and that are over soonest, as plain calls. A coroutine and the choice of
// its algorithm would add half to their time. They take the same step on the board as the coroutines do, so the other
// ranks may use either.
#pragma once

#include "collective/board/reductions.hpp"

namespace weft::collective::single_step {

// Whether these can serve a blocking collective with so many bytes from each rank.
inline bool serves(const Team& team, std::int64_t bytes) {
  return team.board && !team.board->is_outgrown() && !team.is_inter() && team.size() <= on_board::widest_flat_team &&
         bytes <= on_board::largest_direct_reduction / on_board::widest_flat_team;
}

void barrier(Team& team);
// In these, both buffers are contiguous.
void allreduce(Team& team, const std::byte* input, std::byte* output, std::int64_t bytes, const Reducer& reducer);
void scan(Team& team, const std::byte* input, std::byte* output, std::int64_t bytes, const Reducer& reducer,
          bool includes_self);

}  // namespace weft::collective::single_step
