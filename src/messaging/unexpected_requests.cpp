#include "messaging/unexpected_requests.hpp"

#include <cassert>

namespace weft::messaging {

[[gnu::noinline]] void UnexpectedRequests::add(Arrival& arrival) {
  const auto request = arrival.packet.payload_as<RequestToSend>();
  [[maybe_unused]] const bool is_new =
      (request.is_bufferable ? bufferable_ : others_).emplace(Key(arrival.packet.peer, request.send), &arrival).second;
  assert(is_new && "a sender's open requests have different ids");
  has_bufferable_.store(!bufferable_.empty(), std::memory_order_relaxed);
}

[[gnu::noinline]] void UnexpectedRequests::remove(Arrival& arrival) {
  const auto request = arrival.packet.payload_as<RequestToSend>();
  (request.is_bufferable ? bufferable_ : others_).erase({arrival.packet.peer, request.send});
  has_bufferable_.store(!bufferable_.empty(), std::memory_order_relaxed);
}

Arrival* UnexpectedRequests::find(int peer, const RequestToSend& request) const {
  const auto& arrivals = request.is_bufferable ? bufferable_ : others_;
  const auto found = arrivals.find({peer, request.send});
  return found == arrivals.end() ? nullptr : found->second;
}

std::vector<int> UnexpectedRequests::peers_with_bufferable() const {
  std::vector<int> peers;
  for (auto next = bufferable_.begin(); next != bufferable_.end();
       next = bufferable_.lower_bound({peers.back() + 1, 0}))
    peers.push_back(next->first.first);
  return peers;
}

Arrival* UnexpectedRequests::find_bufferable(int peer) const {
  const auto found = bufferable_.lower_bound({peer, 0});
  return found == bufferable_.end() || found->first.first != peer ? nullptr : found->second;
}

}  // namespace weft::messaging
