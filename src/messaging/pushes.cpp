#include "messaging/pushes.hpp"

#include <algorithm>

namespace weft::messaging {

using transport::ofi::Push;

Pushes::Landing& Pushes::landing_for(const transport::Packet& message) {
  const auto push = message.payload_as<Push>();
  Landing& landing = landings_[push.ticket];
  if (landing.bytes) return landing;
  landing.peer = message.peer;
  landing.length = push.length;
  landing.bytes = std::make_unique_for_overwrite<std::byte[]>(push.length);
  landing.filling.expect(push.length);
  port_.receive_push(message.peer, landing.bytes.get(), push, &landing.filling);
  return landing;
}

void Pushes::accept(Receive& receive, transport::Packet message) {
  const auto push = message.payload_as<Push>();
  if (receive.space.is_contiguous() && receive.space.size >= push.length && !landings_.contains(push.ticket)) {
    receive.add(push.length);
    port_.receive_push(message.peer, receive.space.base, push, static_cast<Completion*>(&receive));
    return outbox_.owe_credit(message.peer, push.length);
  }
  receive.add(1);
  landing_for(message).receive = &receive;
  awaited_.push_back(push.ticket);
  settle();
}

void Pushes::settle() {
  std::erase_if(awaited_, [this](std::uint64_t ticket) {
    const Landing& landing = landings_[ticket];
    if (!landing.filling.is_done()) return false;
    landing.receive->space.unpack(0, std::min(landing.length, landing.receive->space.size), landing.bytes.get());
    landing.receive->count(1);
    outbox_.owe_credit(landing.peer, landing.length);
    landings_.erase(ticket);
    return true;
  });
}

}  // namespace weft::messaging
