#include "messaging/outbox.hpp"

#include <algorithm>

#include "datatype/gpu/pipeline.hpp"

namespace weft::messaging {
namespace {

// A lane divides one budget among all its senders at the start, and keeps another for those that turn out to need more.
constexpr std::int64_t budget = 64 * MiB, working_window = 256 * KiB, widest_window = 16 * MiB;
// Three quarters of a window always come back, and must pay for the largest message that cannot wait in a rendezvous.
constexpr std::int64_t narrowest_window = 8 * KiB;

}  // namespace

Outbox::Outbox(transport::Port& port, transport::shm::LaneSign& sign, Callbacks& callbacks, int peer_count)
    : port_(port),
      sign_(sign),
      callbacks_(callbacks),
      job_size_(peer_count),
      accounts_(peer_count),
      budget_left_(budget) {}

// The first window is generous, since many programs send a good deal before they receive. Both ends must work out the
// same, and another job has another size.
Outbox::Account& Outbox::open_account(int peer) {
  const transport::Route route = port_.route_to(peer);
  const std::int64_t least = route.is_local() ? working_window : narrowest_window;
  const std::int64_t window =
      peer < job_size_ ? std::clamp(budget / job_size_, least, widest_window) : window_between_jobs;
  return accounts_.add(peer, Account{route, window, nullptr, window, window / 4});
}

void Outbox::widen_narrow_window(int peer) {
  Account& from = account(peer);
  const std::int64_t more = working_window - from.window;
  if (more <= 0 || more > budget_left_) return;
  budget_left_ -= more;
  from.most_owed = working_window / 4;
  widen_window(peer, more);
}

void Outbox::settle(int peer) {
  widen_narrow_window(peer);
  if (account(peer).owed > 0) repay(peer);
}

void Outbox::repay(int peer) {
  assert(account(peer).owed <= account(peer).window && "a sender spends only the credit that it has");
  control(peer, PacketKind::credit, to_header(Progress{0, std::exchange(account(peer).owed, 0)}));
}

void Outbox::widen_window(int peer, std::int64_t credit) {
  account(peer).window += credit;
  account(peer).owed += credit;
  repay(peer);
}

// A sender that is not waiting would not be there to answer. So it pushes even what the receiver may have to copy at
// length, and what must be packed first.
bool Outbox::try_push(Send& send) {
  Account& to = account(send.peer);
  const transport::Capabilities& can = *to.route.capabilities;
  const Buffer& data = send.data;
  if (data.size > can.largest_push || !to.is_open_to(data.size) || data.device() ||
      (send.is_awaited && (data.size > can.largest_buffered || !data.is_contiguous())))
    return false;
  std::shared_ptr<std::byte[]> packed;
  if (!data.is_contiguous()) {
    packed.reset(new std::byte[data.size]);
    data.pack(0, data.size, packed.get());
  }
  const OperationId id = callbacks_.add([this, &send, packed] {
    --open_pushes_;
    send.count(1);
  });
  if (!to.route.endpoint->try_push(send.peer, kind_of(PacketKind::push), to_header(send.envelope),
                                   {packed ? packed.get() : data.base, data.size}, id)) {
    callbacks_.take(id);
    return false;
  }
  ++open_pushes_;
  to.credit -= cost_of(data.size);
  return true;
}

// It must all fit, since a push that waited for its receiver could not be cancelled.
bool Outbox::try_push_locally(Send& send) {
  Account& to = account(send.peer);
  if (!to.is_open_to(send.data.size) || !to.route.outlet->takes_push(send.data.size)) return false;
  to.credit -= cost_of(send.data.size);
  control(send.peer, PacketKind::push, to_header(send.envelope), transport::Push{0, send.data.size});
  stream(send, 0, {0, send.data.size});
  assert(!to.backlog);
  return true;
}

void Outbox::eager(Send& send) {
  Account& to = account(send.peer);
  to.credit -= cost_of(send.data.size);
  assert(to.credit >= 0);
  send.place_in_backlog = to.backlog_start + (to.backlog ? to.backlog->size() : 0);
  submit(send.peer, {PacketKind::eager, to_header(send.envelope), &send, {0, send.data.size}});
}

void Outbox::stream(Send& send, OperationId receive, Range range) {
  Pending pending{PacketKind::data, to_header(Progress{receive, range.begin}), &send, range};
  if (send.data.device()) pending.download = std::make_shared<datatype::Download>(send.data, range.begin, range.end);
  submit(send.peer, std::move(pending));
}

bool Outbox::cancel(const Send& send) {
  Account& to = account(send.peer);
  const std::uint64_t index = send.place_in_backlog - to.backlog_start;
  if (!to.backlog || index >= to.backlog->size()) return false;
  Pending& pending = (*to.backlog)[index];
  if (pending.send != &send || pending.kind != PacketKind::eager) return false;
  pending.send = nullptr;
  to.credit += cost_of(send.data.size);
  return true;
}

void Outbox::lose(int peer) {
  Account& to = account(peer);
  to.is_lost = true;
  to.credit = 0;
  const auto backlog = std::move(to.backlog);
  if (!backlog) return;
  std::erase(backlogged_, peer);
  sign_.has_backlog = !backlogged_.empty() || !errands_.empty();
  for (const Pending& pending : *backlog) {
    if (!pending.send) continue;
    pending.send->spoil(Ending::peer_failed);
    pending.send->count(1);
  }
}

void Outbox::submit(int peer, Pending&& pending) {
  Account& to = account(peer);
  assert(!to.is_lost || !pending.send);
  if (to.is_lost) return;
  if (!to.backlog) {
    if (transmit(to, pending)) return;
    to.backlog = std::make_unique<std::deque<Pending>>();
    backlogged_.push_back(peer);
    sign_.has_backlog = true;
    if (to.route.is_local()) to.route.outlet->note_blocked();
  }
  if (pending.send && pending.send->data.device() && !pending.download)
    pending.download = std::make_shared<datatype::Download>(pending.send->data, pending.range.begin, pending.range.end);
  to.backlog->push_back(std::move(pending));
}

// Returns whether all of it has left.
bool Outbox::transmit(Account& to, Pending& pending) {
  Send* const send = pending.send;
  const Buffer payload = send ? send->data : Buffer::of(pending.payload);
  const transport::Capabilities& limits = *to.route.capabilities;
  Range& range = pending.range;
  do {
    const std::int64_t length = std::min(range.length(), limits.largest_payload);
    if (pending.download && !pending.download->has(range.begin, length)) return false;
    const auto fill = [&](std::byte* packed) {
      pending.download ? pending.download->read(range.begin, length, packed)
                       : to.writer.pack(payload, range.begin, length, packed);
    };
    const OperationId id = length > limits.largest_instant ? callbacks_.add([send] { send->count(1); }) : 0;
    if (!to.route.try_send(kind_of(pending.kind), pending.header, length, fill, id)) {
      if (id) callbacks_.take(id);
      return false;
    }
    if (id) send->add(1);
    ++packets_sent_;
    range.begin += length;
    assert(range.length() == 0 || pending.kind == PacketKind::data);
    pending.header[1] += length;  // the position
  } while (range.length() > 0);
  using Mark = transport::shm::Outlet::Mark;
  if (to.route.is_local() && pending.kind == PacketKind::request_to_send) to.route.outlet->mark(Mark::offer);
  if (to.route.is_local() && pending.kind == PacketKind::clear_to_send) to.route.outlet->mark(Mark::answer);
  if (send) send->count(1);
  return true;
}

bool Outbox::flush() {
  const std::uint64_t sent_before = packets_sent_;
  const bool has_ended_errand = errands_.remove_if([](const auto& step) { return step(); }) > 0;
  std::erase_if(backlogged_, [&](int peer) {
    Account& to = account(peer);
    auto& backlog = to.backlog;
    for (; !backlog->empty() && (backlog->front().is_cancelled() || transmit(to, backlog->front())); ++to.backlog_start)
      backlog->pop_front();
    if (backlog->empty()) backlog.reset();
    if (backlog && to.route.is_local()) to.route.outlet->mark(transport::shm::Outlet::Mark::offer);
    return !backlog;
  });
  if (backlogged_.empty() && errands_.empty()) sign_.has_backlog.store(false, std::memory_order_relaxed);
  return packets_sent_ != sent_before || has_ended_errand;
}

}  // namespace weft::messaging
