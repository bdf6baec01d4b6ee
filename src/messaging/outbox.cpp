#include "messaging/outbox.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "datatype/gpu/pipeline.hpp"

namespace weft::messaging {
namespace {

// Generous, since many programs send a good deal before they receive, though the standard does not promise that works.
std::int64_t credit_window(int peer_count) { return std::clamp(64 * MiB / peer_count, 256 * KiB, 16 * MiB); }

}  // namespace

Outbox::Outbox(transport::Port& port, int peer_count)
    : port_(port), window_(credit_window(peer_count)), accounts_(peer_count) {}

Outbox::Account& Outbox::open_account(int peer) {
  const transport::Route route = port_.route_to(peer);
  // Both ends must have the same window, and another job has another size.
  const std::int64_t window = route.resident == transport::Route::by_link ? MiB : window_;
  if (peer >= std::ssize(accounts_)) accounts_.resize(peer + 1);
  accounts_[peer] = std::make_unique<Account>(Account{route, route.largest_instant(), window, window});
  if (!route.is_remote()) accounts_[peer]->outlet = &port_.local().outlet_to(route.resident);
  return *accounts_[peer];
}

void Outbox::repay(int peer) {
  control(peer, PacketKind::credit, to_header(Progress{nullptr, account(peer).owed}));
  account(peer).owed = 0;
}

bool Outbox::try_push(Send& send) {
  Account& to = account(send.peer);
  if (!to.is_open_to(send.data.size) || !send.data.is_contiguous() ||
      !port_.try_push(to.route, kind_of(PacketKind::push), to_header(send.envelope), send.data.base, send.data.size,
                      static_cast<Completion*>(&send)))
    return false;
  to.credit -= cost_of(send.data.size);
  send.add(send.data.size - 1);
  return true;
}

void Outbox::eager(Send& send) {
  account(send.peer).credit -= cost_of(send.data.size);
  submit(send.peer, {PacketKind::eager, to_header(send.envelope), &send, {0, send.data.size}});
}

void Outbox::stream(Send& send, Receive* receive, Range range) {
  Pending pending{PacketKind::data, to_header(Progress{receive, range.begin}), &send, range};
  if (send.data.device()) pending.download = std::make_shared<datatype::Download>(send.data, range.begin, range.end);
  submit(send.peer, std::move(pending));
}

bool Outbox::withdraw(const Send& send) {
  Account& to = account(send.peer);
  const auto is_it = [&](const Pending& pending) { return pending.send == &send && pending.kind == PacketKind::eager; };
  if (!to.backlog || std::erase_if(*to.backlog, is_it) == 0) return false;
  to.credit += cost_of(send.data.size);
  return true;
}

void Outbox::submit(int peer, Pending&& pending) {
  Account& to = account(peer);
  if (!to.backlog) {
    if (transmit(peer, pending)) return;
    to.backlog = std::make_unique<std::deque<Pending>>();
    backlogged_.push_back(peer);
    has_backlog_ = true;
  }
  to.backlog->push_back(std::move(pending));
}

// Returns whether all of it has left.
bool Outbox::transmit(int peer, Pending& pending) {
  const Buffer payload = pending.send ? pending.send->data : Buffer::of(pending.payload);
  const transport::Route route = account(peer).route;
  Range& range = pending.range;
  do {
    const std::int64_t length = std::min(range.length(), route.largest_payload());
    const auto fill = [&](std::byte* to) {
      if (!pending.download) return account(peer).writer.pack(payload, range.begin, length, to);
      // The network may refuse a packet after it was filled, and a download cannot go back.
      if (pending.download->position() != range.begin)
        pending.download = std::make_shared<datatype::Download>(payload, range.begin, range.end);
      pending.download->read(to, length);
    };
    Completion* const token = length > route.largest_instant() ? pending.send : nullptr;
    if (!port_.try_send(route, kind_of(pending.kind), pending.header, length, fill, token)) return false;
    if (token) token->add(1);
    ++packets_sent_;
    range.begin += length;
    pending.header[1] += length;  // only `data` takes several packets, and this is its position
  } while (range.length() > 0);
  if (pending.send) pending.send->count(1);
  return true;
}

bool Outbox::flush() {
  const std::uint64_t sent_before = packets_sent_;
  std::erase_if(backlogged_, [&](int peer) {
    auto& backlog = account(peer).backlog;
    while (!backlog->empty() && transmit(peer, backlog->front())) backlog->pop_front();
    if (backlog->empty()) backlog.reset();
    return !backlog;
  });
  has_backlog_ = !backlogged_.empty();
  return packets_sent_ != sent_before;
}

}  // namespace weft::messaging
