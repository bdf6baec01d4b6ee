// The way from one lane to one local rank: that rank's inbox at first, and one of its rings while the lane is busy.
//
// Both switches are announced in the inbox. `open_ring` is the sender's last packet there, so nothing in the ring can
// overtake. `close_ring` is its first again, and the receiver empties the ring before it reads on.
#pragma once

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
    if (writer_.is_inbox() && --packets_until_ring_ <= 0) [[unlikely]]
      move_to_ring();
    if (!writer_.try_write(sender_, kind, header, length, fill)) return false;
    doorbell_.ring();
    return true;
  }

  bool has_ring() const { return !writer_.is_inbox(); }
  void on_recall(int index);

 private:
  static constexpr int none = -1;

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
  int held_ = none;  // the ring's index, from before it is announced
};

}  // namespace weft::transport::shm
