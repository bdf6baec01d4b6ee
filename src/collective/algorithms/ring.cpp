#include "collective/algorithms/ring.hpp"

#include <deque>

#include "collective/exchange.hpp"

namespace weft::collective::ring {
namespace {

// The parts that pass a rank, piece by piece. It holds each from its first piece's arrival to its last one's leaving.
class Stream {
 public:
  Stream(const Team& team, const Parts& parts, std::int64_t piece_size)
      : team_(team), parts_(parts), piece_size_(piece_size) {
    take_next_part();
    held_.back().packed();
    received_ = {1, 0};
  }

  bool has_more_to_send() const { return sent_.age + 1 < team_.size(); }
  bool has_more_to_receive() const { return received_.age < team_.size(); }
  Buffer next_outgoing() { return next_piece(sent_); }
  Buffer next_incoming() {
    if (received_.position == 0) take_next_part();
    return next_piece(received_);
  }
  // When the pieces so far have moved.
  void settle() {
    if (received_.position == 0 && std::exchange(unpacked_, received_.age) < received_.age) held_.back().unpack();
    for (; oldest_ < sent_.age; ++oldest_) held_.pop_front();
  }

 private:
  // A part's age is the number of hops that it has made.
  struct Cursor {
    int age = 0;
    std::int64_t position = 0;
  };

  void take_next_part() {
    const int member = (team_.rank() - received_.age + team_.size()) % team_.size();
    held_.push_back(parts_.bundle(member, member + 1, piece_size_));
  }
  Buffer next_piece(Cursor& cursor) {
    const Buffer& part = held_[cursor.age - oldest_].space();
    const std::int64_t position = cursor.position, length = std::min(piece_size_, part.size - position);
    cursor = position + length < part.size ? Cursor{cursor.age, position + length} : Cursor{cursor.age + 1, 0};
    return length == part.size ? part : part.part(position, length);
  }

  const Team& team_;
  const Parts& parts_;
  const std::int64_t piece_size_;
  std::deque<Bundle> held_;
  int oldest_ = 0, unpacked_ = 1;
  Cursor sent_, received_;
};

}  // namespace

// A rank's own part is at least one piece, so what it passes on has always come in an earlier round.
Task allgather(Call call, Parts parts, std::int64_t piece_size) {
  Stream stream(call.team, parts, piece_size);
  Exchange exchange(call);
  while (stream.has_more_to_send() || stream.has_more_to_receive()) {
    if (stream.has_more_to_send()) exchange.send(call.team.peer_at(1), stream.next_outgoing());
    if (stream.has_more_to_receive()) exchange.receive(call.team.peer_at(-1), stream.next_incoming());
    co_await exchange.finish();
    stream.settle();
  }
}

}  // namespace weft::collective::ring
