// How a rank that is waiting gets the progress threads of its node to work for it.
#pragma once

#include "transport/shm/port.hpp"

namespace weft::messaging {

// One look at the ranks that may be holding this one up.
//
// The waiter's CPU is idle and theirs are not, so it lends them its own, where the kernel allows that.
class Summons {
 public:
  explicit Summons(transport::shm::Node& node) : node_(node) {}

  // Those that have not read a packet which they could answer. The lane must be locked.
  void call_readers(const transport::shm::Port& port, int lane);
  // Those whose packets to this rank have had to wait for room.
  void call_writers(int lane);
  // If this rank has work that it shares with others, those that have such work too.
  void call_partners(int lane);
  // Whatever that rank shows.
  void insist(int local_rank);

  // Whether one of those threads may now need this CPU.
  bool has_called() const { return has_called_; }

 private:
  void call(int local_rank, int lane);
  transport::shm::LaneSign& sign_of(int local_rank, int lane) const { return node_.local_rank(local_rank).signs[lane]; }

  transport::shm::Node& node_;
  bool has_called_ = false;
};

}  // namespace weft::messaging
