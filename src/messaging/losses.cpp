// What the engine and its lanes do when a peer has failed or a context is no longer used.
#include "messaging/engine.hpp"

namespace weft::messaging {

bool Engine::attend_to_failures() try {
  bool has_changed = false;
  if (failures_.has_news()) {
    const std::vector<int> peers = failures_.take_news();
    // What they sent before is still good.
    const auto reads = [](Lane& lane) { return lane.progress(); };
    for (int round = 0; round < 100 && !peers.empty() && any_lane(reads); ++round) continue;
    for (const int peer : peers) give_up_on(peer);
    has_changed = !peers.empty();
  }
  return ((open_lanes_ & 1) != 0 && track(0).lane.has_mail() && serve_recovery()) || has_changed;
} catch (const std::exception& error) {
  fatal_(error);
  return false;
}

bool Engine::serve_recovery() { return recovery_ && recovery_->advance() != Activity::Outcome::blocked; }

void Engine::give_up_on(int peer) {
  // A lane that is being opened either finds the peer there, or is open by now.
  if (const std::lock_guard lock(mutex_); !failures_.add(peer)) return;
  for (Lane* lane : lanes()) lane->lose(peer);
  transports_.abandon(peer);
  open_lane(recovery_context).note_mail();
  wake();
}

void Lane::lose(int peer) {
  const std::lock_guard lock(lock_);
  outbox_.lose(peer);
  sender_.lose(peer);
  incoming_.lose(peer);
  discard_arrivals([peer](const transport::Packet& message) { return message.peer == peer && is_request(message); });
  update_sign();
}

void Lane::close(std::uint64_t context) {
  const std::lock_guard lock(lock_);
  if (!closed_contexts_.insert(context).second) return;
  discard_arrivals(
      [context](const transport::Packet& message) { return header_of<Envelope>(message).context == context; });
  update_sign();
}

void Lane::refuse_other_jobs() {
  const std::lock_guard lock(lock_);
  discard_arrivals(
      [this](const transport::Packet& message) { return is_request(message) && message.peer >= job_size_; },
      Ending::peer_finalized);
  update_sign();
}

void Lane::discard_arrivals(const std::function<bool(const transport::Packet&)>& is_unwanted, Ending reason) {
  std::vector<Arrival*> unwanted;
  matcher_.for_each_arrival([&](Arrival& arrival) {
    if (is_unwanted(arrival.packet)) unwanted.push_back(&arrival);
  });
  for (Arrival* arrival : unwanted) discard(take(*arrival)->packet, reason);
}

// The sender gets its credit back, or hears that it is refused.
void Lane::discard(const transport::Packet& message, Ending reason) {
  if (is_eager(message)) return outbox_.owe_credit(message.peer, message.length);
  if (is_request(message)) {
    const OperationId send = message.payload_as<RequestToSend>().send;
    if (claim(message)) outbox_.control(message.peer, PacketKind::cancelled, to_header(Refusal{send, reason}));
    return;
  }
  const auto buffered = message.payload_as<Buffered>();
  incoming_.discard(buffered.receive);
  if (buffered.is_paid) outbox_.owe_credit(message.peer, buffered.size);
}

}  // namespace weft::messaging
