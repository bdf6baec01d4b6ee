// The way from one lane to one local rank: that rank's inbox at first, and one of its rings while the lane is busy.
//
// Both switches are announced in the inbox. `open_ring` is the sender's last packet there, so nothing in the ring can
// overtake. `close_ring` is its first again, and the receiver empties the ring before it reads on.
#pragma once

#include <functional>

#include "transport/shm/channel.hpp"
#include "transport/shm/node.hpp"

namespace weft::transport::shm {

// Each has the ring's index as its header. A sender that finds no ring free sends `recall_ring` to the idle holders.
inline constexpr Kind open_ring = 255, close_ring = 254, recall_ring = 253;

// Whoever needs an inbox first makes it, its owner or a sender.
Channel* inbox_of(Node& node, int local_rank, int lane);

class Outlet {
 public:
  Outlet(Node& node, int receiver, int lane);

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room now.
  template <class Fill>
  bool try_send(Kind kind, const Header& header, std::int64_t length, Fill fill) {
    if (writer_.is_inbox()) [[unlikely]]
      return try_send_without_ring(kind, Header{header[0], header[1]}, length, std::ref(fill));
    if (!writer_.try_write(sender_, kind, header, length, fill)) return false;
    doorbell_.ring();
    return true;
  }

  // The last packet is one that the receiver must read before this lane can go on: whatever it has in hand, or only if
  // it is receiving.
  enum class Mark { answer, offer };
  void mark(Mark kind) { marks_[static_cast<int>(kind)] = writer_.last_place(); }
  bool is_unread(Mark kind) const { return marks_[static_cast<int>(kind)].is_unread(); }
  // After a packet has found no room, and the lane's sign shows its backlog.
  void note_blocked() {
    mark(Mark::offer);
    std::atomic<std::uint64_t>& writers = node_.local_rank(receiver_).signs[lane_].blocked_writers;
    if (const std::uint64_t own = std::uint64_t{1} << sender_ % LaneSign::mask_bits; !(writers & own)) writers |= own;
  }

  bool takes_push(std::int64_t bytes) {
    return writer_.has_room_for(bytes) &&
           !node_.local_rank(receiver_).signs[lane_].is_flooded.load(std::memory_order_relaxed);
  }
  bool has_ring() const { return !writer_.is_inbox(); }
  void on_recall(int index);

 private:
  static constexpr int none = -1;

  using Fill = std::function<void(std::byte*)>;

  bool try_send_without_ring(Kind kind, const Header& header, std::int64_t length, const Fill& fill);
  bool try_write(ChannelWriter& writer, Kind kind, const Header& header, std::int64_t length, const Fill& fill) const;
  [[gnu::cold]] void move_to_ring();
  int take_free_ring();
  void recall_idle_rings();
  bool announce(Kind kind, int local_rank, int lane, const Header& header);

  ChannelWriter writer_;
  Doorbell& doorbell_;
  const int sender_;
  int packets_until_ring_;
  Node& node_;
  const int receiver_, lane_;
  Rings& rings_;
  std::array<ChannelWriter::Place, 2> marks_;
  int held_ = none;  // the ring's index, from before it is announced
};

}  // namespace weft::transport::shm
