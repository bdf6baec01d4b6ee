// The requests to send among a lane's unexpected messages, by their senders: to cancel them, or to let them through.
#pragma once

#include <map>

#include "messaging/matcher.hpp"
#include "messaging/protocol.hpp"

namespace weft::messaging {

class UnexpectedRequests {
 public:
  void add(Arrival& arrival);
  void remove(Arrival& arrival);
  Arrival* find(int peer, const RequestToSend& request) const;

  // Any thread may ask.
  bool has_bufferable() const { return has_bufferable_.load(std::memory_order_relaxed); }
  std::vector<int> peers_with_bufferable() const;
  Arrival* find_bufferable(int peer) const;

 private:
  using Key = std::pair<int, OperationId>;

  std::map<Key, Arrival*> bufferable_, others_;
  std::atomic<bool> has_bufferable_ = false;
};

}  // namespace weft::messaging
