#include "messaging/matcher.hpp"

#include <algorithm>
#include <utility>

#include "messaging/protocol.hpp"

namespace weft::messaging {
namespace {

Arrival& owner_of(Link& link, int shape) { return *reinterpret_cast<Arrival*>(&link - shape); }

}  // namespace

Arrival::Owner Arrival::copy_of(transport::Packet packet) {
  Owner arrival(new (operator new(sizeof(Arrival) + packet.length)) Arrival);
  auto* payload = reinterpret_cast<std::byte*>(arrival.get() + 1);
  std::copy_n(packet.payload, packet.length, payload);
  arrival->packet = packet;
  arrival->packet.payload = payload;
  return arrival;
}

Matcher::~Matcher() {
  for_each_arrival([](Arrival& arrival) { Arrival::Free()(&arrival); });
}

void Matcher::for_each_arrival(const std::function<void(Arrival&)>& visit) const {
  arrivals_[widest].for_each([&](Link& link) { visit(owner_of(link, widest)); });
}

Receive* Matcher::find_with_wildcards(Envelope envelope, Receive* first) {
  for (int shape = 1; shape < shape_count; ++shape) {
    if (posted_by_shape_[shape] == 0) continue;
    auto* receive = static_cast<Receive*>(posted_.oldest(in_shape(envelope, shape)));
    if (receive && (!first || receive->sequence < first->sequence)) first = receive;
  }
  return first;
}

void Matcher::index(Arrival& arrival, int shape) {
  arrival.links[shape].key = in_shape(header_of<Envelope>(arrival.packet), shape);
  arrivals_[shape].push(arrival.links[shape]);
}

void Matcher::keep(Arrival::Owner arrival) {
  Arrival& kept = *arrival.release();
  ++arrivals_kept_;
  bytes_held_ += kept.packet.length;
  for (int shape = 0; shape < shape_count; ++shape)
    if (is_indexed_[shape]) index(kept, shape);
}

Arrival* Matcher::search(Envelope pattern) {
  const int shape = shape_of(pattern);
  if (!std::exchange(is_indexed_[shape], true)) for_each_arrival([&](Arrival& arrival) { index(arrival, shape); });
  Link* link = arrivals_[shape].oldest(pattern);
  return link ? &owner_of(*link, shape) : nullptr;
}

Arrival::Owner Matcher::take(Arrival& arrival) {
  for (int shape = 0; shape < shape_count; ++shape)
    if (is_indexed_[shape]) arrivals_[shape].remove(arrival.links[shape]);
  bytes_held_ -= arrival.packet.length;
  return Arrival::Owner(&arrival);
}

void Matcher::fill_in(Statistics& statistics) const {
  statistics.messages_unexpected = arrivals_kept_;
  statistics.posted_length = posted_.size();
  statistics.unexpected_length = arrivals_[widest].size();
  statistics.unexpected_bytes = bytes_held_;
}

}  // namespace weft::messaging
