#include "messaging/lane.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "messaging/context.hpp"

namespace weft::messaging {
namespace {

using transport::Packet;

std::int64_t size_of(const Packet& message) {
  switch (kind_of(message)) {
    case PacketKind::eager: return message.length;
    case PacketKind::request_to_send: return message.payload_as<RequestToSend>().size;
    case PacketKind::push: return message.payload_as<transport::Push>().length;
    default: return message.payload_as<Buffered>().size;
  }
}

Probed summary_of(const Packet& message) { return {header_of<Envelope>(message), size_of(message)}; }

}  // namespace

Lane::Lane(transport::Transports& transports, Failures& failures, int number, bool is_lock_enabled, bool is_profiled)
    : lock_(is_lock_enabled),
      is_profiled_(is_profiled),
      number_(number),
      job_size_(transports.node().placement().size()),
      sign_(transports.node().local_rank(transports.node().self()).signs[number]),
      doorbell_(transports.node().local_rank(transports.node().self()).doorbell),
      port_(transports, number),
      outbox_(port_, sign_, callbacks_, job_size_),
      sender_(transports, outbox_, callbacks_),
      receiver_(transports, outbox_, callbacks_, incoming_, sender_),
      matcher_(port_.within_job() ? port_.within_job()->capabilities.largest_buffered : 64 * KiB),
      failures_(failures) {}

void Lane::hand_over(std::uint64_t context, ActiveMessages& taker) {
  const std::lock_guard lock(lock_);
  active_context_ = context;
  taker_ = &taker;
}

void Lane::return_credit(int peer, std::int64_t size) {
  const std::lock_guard lock(lock_);
  outbox_.owe_credit(peer, size);
}

void Lane::start(Send& send) {
  if (send.data.device()) [[unlikely]]
    send.data.device()->prepare_send(send.data);
  const std::lock_guard lock(lock_);
  send.expect(1);
  send.withdrawal = {};
  statistics_.count_sent(send.data.size);
  const bool is_small =
      send.data.size <= outbox_.route_to(send.peer).capabilities->largest_payload && !send.is_synchronous;
  if (is_small && !outbox_.has_credit(send.peer, send.data.size)) look_for_credit();
  if (is_small && outbox_.has_credit(send.peer, send.data.size)) return outbox_.eager(send);
  if (outbox_.has_lost(send.peer)) return send.end_as(Ending::peer_failed);
  const bool prefers_ring = send.data.size > transport::shm::Channel::largest_payload && sender_.prefers_ring(send);
  if (is_small || send.is_synchronous || !(prefers_ring ? outbox_.try_push_locally(send) : outbox_.try_push(send)))
    sender_.start(send, prefers_ring);
}

// It may have come back and not been read yet. A poll of an endpoint ends a burst, so that is done seldom.
void Lane::look_for_credit() {
  constexpr int period = 64, most_polls = 100;
  poll();
  if (!port_.has_endpoints() || looks_for_credit_++ % period != 0) return;
  for (int polls = 0; polls < most_polls && port_.poll_endpoints(*this); ++polls) update_sign();
}

[[gnu::flatten]] bool Lane::try_eager(int peer, Envelope envelope, const Buffer& data) {
  // Packing would wait for the GPU with the lock held, which a call on the GPU's stream may need.
  if (data.device() && lock_.is_enabled()) return false;
  return outbox_.try_eager(peer, envelope, data);
}

// Null if none comes, or if the lane has other work, or if another thread's poll may have taken the packet.
transport::shm::ChannelReader* Lane::await_packet(int spins) {
  const unsigned polls = polls_.load(std::memory_order_relaxed);
  if (const std::lock_guard lock(lock_); !has_nothing_in_hand()) return nullptr;
  for (; spins > 0 && polls_.load(std::memory_order_relaxed) == polls; --spins) {
    relax_cpu();
    if (transport::shm::ChannelReader* reader = port_.local().ready_reader()) return reader;
  }
  return nullptr;
}

[[gnu::flatten]] bool Lane::deliver_arrival(Receive& receive) {
  const Arrival::Owner arrival = take_arrival(receive.pattern());
  if (arrival) deliver(receive, arrival->packet);
  return arrival != nullptr;
}

void Lane::start(Receive& receive, const Arrival& taken) {
  prepare(receive);
  const std::lock_guard lock(lock_);
  receive.expect(1);
  deliver(receive, taken.packet);
}

transport::Lease Lane::register_for_rma(const transport::Region& region) {
  const std::lock_guard lock(lock_);
  return has_rma() ? port_.within_job()->register_memory(region, transport::Rights::remote_read_and_write) : nullptr;
}

bool Lane::has_atomic(transport::Atomic atomic) {
  const std::lock_guard lock(lock_);
  return port_.within_job() && port_.within_job()->has_atomic(atomic);
}

void Lane::start(const transport::RemoteAccess& access, Completion& completion) {
  const std::lock_guard lock(lock_);
  if (const OperationId id = expect_completion(access.peer, completion)) port_.within_job()->start(access, id);
}

void Lane::start(const transport::AtomicAccess& access, Completion& completion) {
  const std::lock_guard lock(lock_);
  if (const OperationId id = expect_completion(access.peer, completion)) port_.within_job()->start(access, id);
}

// Zero if the access has failed already.
OperationId Lane::expect_completion(int peer, Completion& completion) {
  const auto end = [this, peer, &completion] {
    completion.end_as(failures_.has(peer) ? Ending::peer_failed : Ending::completed);
  };
  completion.expect(1);
  if (!failures_.has(peer)) return callbacks_.add(end);
  end();
  return 0;
}

void Lane::cancel(Send& send, Ending ending) {
  const std::lock_guard lock(lock_);
  if (send.is_done() && send.ending() == Ending::peer_finalized) return send.spoil(ending);
  if (send.is_done() || std::exchange(send.withdrawal, ending) == ending) return;
  if (send.rendezvous)
    sender_.cancel(send);
  else if (outbox_.cancel(send))
    send.end_as(ending);
  // A loop that sends and cancels never waits, and its packets would pile up.
  poll();
  outbox_.flush();
  doorbell_.ring();
}

void Lane::cancel(Receive& receive, Ending ending) {
  const std::lock_guard lock(lock_);
  if (receive.sequence == 0) return;
  matcher_.remove(receive);
  update_sign();
  receive.end_as(ending);
  doorbell_.ring();
}

std::optional<Probed> Lane::probe(Envelope pattern, Arrival::Owner* taken) {
  const std::lock_guard lock(lock_);
  if (taken) {
    *taken = take_arrival(pattern);
    return *taken ? std::optional(summary_of((*taken)->packet)) : std::nullopt;
  }
  while (Arrival* arrival = matcher_.find_arrival(pattern)) {
    const Packet& message = arrival->packet;
    if (!is_request(message) || receiver_.is_open(message.payload_as<RequestToSend>())) return summary_of(message);
    take(*arrival);
  }
  return std::nullopt;
}

// A smaller message leaves its sender without its receiver's help.
bool Lane::has_far_work() {
  const std::unique_lock lock(lock_, std::try_to_lock);
  return !lock || has_backlog() || outbox_.has_open_pushes() || sender_.has_far_work() || !incoming_.is_idle() ||
         matcher_.has_large_posted();
}

void Lane::summon_peers(Summons& summons) {
  if (const std::unique_lock lock(lock_, std::try_to_lock); lock) summons.call_readers(port_.local(), number_);
  summons.call_writers(number_);
  summons.call_partners(number_);
}

void Lane::forget_peers(std::span<const int> peers) {
  const std::lock_guard lock(lock_);
  for (const int peer : peers) outbox_.forget(peer);
}

void Lane::renew_credit(std::span<const int> peers) {
  const std::lock_guard lock(lock_);
  for (const int peer : peers) outbox_.renew_credit(peer);
}

Statistics Lane::statistics() {
  const std::lock_guard lock(lock_);
  Statistics all = statistics_;
  all.messages_by_rendezvous = sender_.requests_made();
  matcher_.fill_in(all);
  all.unexpected_bytes += incoming_.buffered_bytes();
  return all;
}

void Lane::for_each_unexpected(const std::function<void(int, const Probed&)>& visit) {
  const std::lock_guard lock(lock_);
  matcher_.for_each_arrival([&](const Arrival& arrival) { visit(arrival.packet.peer, summary_of(arrival.packet)); });
}

std::vector<Lane::StarvedSender> Lane::starved_senders() {
  std::vector<StarvedSender> senders;
  if (!requests_.has_bufferable()) return senders;
  const std::lock_guard lock(lock_);
  for (const int peer : requests_.peers_with_bufferable()) senders.push_back({peer, outbox_.window_of(peer)});
  return senders;
}

std::int64_t Lane::relieve(int peer, std::int64_t bytes, std::int64_t most_credit) {
  const std::lock_guard lock(lock_);
  bool needs_credit = false;
  for (Arrival* arrival = nullptr; bytes > 0 && (arrival = requests_.find_bufferable(peer));) {
    const auto request = arrival->packet.payload_as<RequestToSend>();
    if (!receiver_.claim(request)) {
      take(*arrival);
      continue;
    }
    requests_.remove(*arrival);
    arrival->replace(PacketKind::buffered, Buffered{receiver_.accept_into_buffer(peer, request), request.size, false});
    needs_credit |= request.lacks_credit;
    bytes -= Outbox::cost_of(request.size);
  }
  const std::int64_t credit = needs_credit ? std::max<std::int64_t>(std::min(bytes, most_credit), 0) : 0;
  if (credit > 0) outbox_.widen_window(peer, credit);
  update_sign();
  return credit;
}

// False for a request that its sender has cancelled.
bool Lane::claim(const Packet& message) {
  return !is_request(message) || receiver_.claim(message.payload_as<RequestToSend>());
}

Arrival::Owner Lane::take(Arrival& arrival) {
  if (is_request(arrival.packet)) requests_.remove(arrival);
  return matcher_.take(arrival);
}

Arrival::Owner Lane::take_arrival(Envelope pattern) {
  while (Arrival* found = matcher_.find_arrival(pattern))
    if (Arrival::Owner arrival = take(*found); claim(arrival->packet)) return arrival;
  return nullptr;
}

[[gnu::flatten]] bool Lane::exchange_packets() {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return false;
  const bool had_packet = port_.local().ready_reader();
  poll();
  return (outbox_.has_backlog() && outbox_.flush()) || had_packet;
}

// Polling an endpoint may take a system call, which a message that has just come through shared memory need not wait
// for.
bool Lane::poll_endpoints(bool is_busy_locally) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock || (is_busy_locally && ++busy_rounds_ % 16 != 0)) return false;
  const bool has_come = port_.poll_endpoints(*this);
  if (has_come) update_sign();
  return has_come;
}

void Lane::poll() {
  polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  port_.local().poll([this](const Packet& packet) {
    const bool was_receiving = is_receiving();
    // The copy keeps the usual packet in registers.
    is_eager(packet) ? on_message(packet) : handle(Packet(packet));
    // After the last receive has its message, the next is best left in place: its receive will copy it only once.
    return !was_receiving || is_receiving();
  });
  update_sign();
}

// Each job numbers the peers in its own way.
void Lane::on_packet(const Packet& packet) {
  const auto envelope = header_of<Envelope>(packet);
  if (packet.peer < job_size_ || !has_envelope(packet) || !Context{envelope.context}.names_peers())
    return handle(packet);
  Packet renumbered = packet;
  renumbered.header = to_header(Envelope(envelope.context, packet.peer, envelope.tag()));
  handle(renumbered);
}

void Lane::on_completion(const transport::Completion& completion) {
  if (completion.status != transport::Completion::Status::ended) return failures_.take_report(completion);
  callbacks_.take(completion.operation)();
}

[[gnu::noinline]] void Lane::handle(const Packet& packet) {
  if (outbox_.has_lost(packet.peer)) [[unlikely]]
    return;
  const auto progress = header_of<Progress>(packet);
  switch (kind_of(packet)) {
    case PacketKind::request_to_send:
      if (packet.payload_as<RequestToSend>().lacks_credit) outbox_.widen_narrow_window(packet.peer);
      return on_message(packet);
    case PacketKind::eager:
    case PacketKind::push:
    case PacketKind::buffered: return on_message(packet);
    case PacketKind::cancel: return on_cancel(packet);
    case PacketKind::clear_to_send: return sender_.on_clear_to_send(packet);
    case PacketKind::piece: return receiver_.on_piece(packet);
    case PacketKind::help: return sender_.on_help(packet);
    case PacketKind::finish: return sender_.on_finish(packet);
    case PacketKind::cancelled: return sender_.on_cancelled(packet);
    case PacketKind::data:
      return incoming_.write(progress.receive ? progress.receive : outbox_.push_from(packet.peer), progress.bytes,
                             packet.payload, packet.length);
    case PacketKind::written: return incoming_.count(progress.receive, progress.bytes);
    case PacketKind::credit: return outbox_.add_credit(packet.peer, progress.bytes);
  }
}

void Lane::on_message(const Packet& message) {
  if (is_active(message)) return on_active_message(message);
  Receive* receive = matcher_.find_posted(header_of<Envelope>(message));
  if (!receive) return keep(message);
  if (!claim(message)) return;
  matcher_.remove(*receive);
  deliver(*receive, message);
}

void Lane::keep(Packet message) {
  Buffered buffered;
  if (kind_of(message) == PacketKind::push) {
    buffered = buffer_push(message);
    message = {message.peer, static_cast<transport::Kind>(PacketKind::buffered), message.header,
               reinterpret_cast<const std::byte*>(&buffered), sizeof buffered};
  }
  const std::uint64_t context = header_of<Envelope>(message).context;
  if (!closed_contexts_.empty() && closed_contexts_.contains(context)) return discard(message);
  if (context == mail_context) note_mail();
  Arrival::Owner arrival = Arrival::copy_of(message);
  if (is_request(message)) requests_.add(*arrival);
  matcher_.keep(std::move(arrival));
}

void Lane::on_active_message(Packet message) {
  const Probed summary = summary_of(message);
  if (is_eager(message)) {
    statistics_.count_received(summary.size);
    taker_->take(summary.envelope, message.payload, summary.size);
    if (!taker_->returns_credit) outbox_.owe_credit(message.peer, summary.size);
  } else if (claim(message)) {
    deliver(taker_->expect(summary.envelope, summary.size), message);
  }
}

// A remote request that is no longer here has been matched, and the send goes on. A local one is cancelled already.
[[gnu::noinline]] void Lane::on_cancel(const Packet& packet) {
  const auto request = packet.payload_as<RequestToSend>();
  Arrival* const arrival = requests_.find(packet.peer, request);
  if (arrival) take(*arrival);
  if (arrival || request.is_local)
    outbox_.control(packet.peer, PacketKind::cancelled, to_header(Refusal{request.send, Ending::cancelled}));
}

void Lane::deliver(Receive& receive, const Packet& message) {
  const Probed summary = summary_of(message);
  receive.label = summary.envelope.label;
  receive.size = summary.size;
  count_received(message.peer, summary.size);
  if (is_eager(message)) {
    const std::int64_t length = std::min(message.length, receive.space.size);
    if (receive.space.is_contiguous())
      move_bytes(receive.space.base, message.payload, length);
    else if (receive.space.device())
      incoming_.upload(receive, message.payload, length);
    else
      receive.space.unpack(0, length, message.payload);
    outbox_.owe_credit(message.peer, message.length);
  } else {
    deliver_later(receive, message);
    update_sign();
  }
  receive.count(1);
}

[[gnu::noinline]] void Lane::deliver_later(Receive& receive, Packet message) {
  // A probe may have set it aside before its sender failed.
  if (is_request(message) && outbox_.has_lost(message.peer)) return receive.spoil(Ending::peer_failed);
  if (is_request(message)) return receiver_.accept(receive, message.peer, message.payload_as<RequestToSend>());
  const bool is_push = kind_of(message) == PacketKind::push;
  if (is_push && (receive.space.is_contiguous() || outbox_.route_to(message.peer).is_local()) &&
      receive.space.size >= receive.size) {
    receive_push(message, incoming_.expect(message.peer, receive, receive.size));
    return outbox_.owe_credit(message.peer, receive.size);
  }
  const Buffered buffered = is_push ? buffer_push(message) : message.payload_as<Buffered>();
  incoming_.claim(buffered.receive, receive);
  if (buffered.is_paid) outbox_.owe_credit(message.peer, receive.size);
}

// The bytes are tied to this arrival's own id, and not to the push's ticket, which may come again while it waits.
[[gnu::noinline]] Buffered Lane::buffer_push(Packet message) {
  const OperationId id = incoming_.expect_in_buffer(message.peer, size_of(message));
  receive_push(message, id);
  return {id, size_of(message), true};
}

void Lane::receive_push(const Packet& message, OperationId id) {
  const auto push = message.payload_as<transport::Push>();
  if (outbox_.route_to(message.peer).is_local()) {
    outbox_.push_from(message.peer) = id;
    return;
  }
  const OperationId done = callbacks_.add([this, id, length = push.length] { incoming_.end_transfer(id, length); });
  incoming_.begin_transfer(id, push.length);
  outbox_.route_to(message.peer)
      .endpoint->receive_push(message.peer, {incoming_.space_of(id).base, push.length}, push.ticket, done);
}

}  // namespace weft::messaging
