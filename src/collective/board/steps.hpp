// The waits and checks that the algorithms on a board have in common.
#pragma once

#include <cstring>

#include "collective/team.hpp"

namespace weft::collective::on_board {

using Step = Board::Step;

Task make_board(Call call);
inline Task open_board(Call call) {
  return call.team.board && !call.team.board->is_outgrown() ? Task() : make_board(call);
}

// Returns false, for the condition that has found the member missing.
inline bool await(Call call, int member) {
  call.run.await(call.team.members()[member]);
  return false;
}

// For a post of up to `length` bytes.
inline auto room(Call call, Step step, std::int64_t length = INT64_MAX) {
  return call.until([call, board = call.team.board.get(), step, length] {
    return board->has_room(step, length) || await(call, board->laggard());
  });
}

// The posts of members [first, end), apart from this one.
inline auto posts(Call call, Step step, int first, int end) {
  return call.until([call, board = call.team.board.get(), step, next = first, end, self = call.team.rank()]() mutable {
    while (next < end && (next == self || board->has_posted(next, step))) ++next;
    return next == end || await(call, next);
  });
}

inline void post(Call call, Step step, const Purpose& purpose) {
  call.team.board->post(step, purpose, call.run.signature->operation);
}

template <class T>
void post_value(Call call, Step step, const Purpose& purpose, const T& value) {
  std::memcpy(call.team.board->stage(step, sizeof value), &value, sizeof value);
  post(call, step, purpose);
}

template <class T>
T posted_value(Call call, int member, Step step) {
  T value;
  std::memcpy(&value, call.team.board->payload(member, step, sizeof value), sizeof value);
  return value;
}

void note_disagreement(Call call, int member, const Purpose& theirs, Purpose ours);
void note_spoiled(Call call, int member);
void check_last_broadcast(Call call);

// Whether the member's post, which must be there, is for `purpose`.
inline bool agrees(Call call, Step step, int member, const Purpose& purpose) {
  const Purpose& theirs = call.team.board->purpose(member, step);
  if (theirs.is(purpose, call.run.signature->operation)) return true;
  note_disagreement(call, member, theirs, purpose);
  return false;
}

// Whether the posts of the members before `end`, which must be there, are all for `purpose`.
inline bool agree(Call call, Step step, int end, const Purpose& purpose) {
  Board& board = *call.team.board;
  if (end == call.team.size()) {
    board.note_all_posted(step);
    if (board.unchecked_broadcast) check_last_broadcast(call);
  }
  for (int member = 0; member < end; ++member)
    if (member != call.team.rank() && !agrees(call, step, member, purpose)) return false;
  return true;
}

}  // namespace weft::collective::on_board
