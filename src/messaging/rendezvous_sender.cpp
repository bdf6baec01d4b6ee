#include "messaging/rendezvous_sender.hpp"

#include <utility>

#include "messaging/gpu_transfers.hpp"
#include "messaging/send_record.hpp"

namespace weft::messaging {

static_assert(sizeof(RequestToSend) <= sizeof(transport::shm::Channel::Slot::payload));

namespace {

transport::Lease open_to_card(transport::Endpoint& endpoint, const Buffer& on_gpu) {
  const auto region = endpoint.capabilities.reaches_gpus ? region_on_gpu(on_gpu, {0, on_gpu.size}) : std::nullopt;
  return region ? endpoint.register_memory(*region, transport::Rights::remote_read) : nullptr;
}

}  // namespace

RendezvousSender::RendezvousSender(transport::Transports& transports, Outbox& outbox, Callbacks& callbacks)
    : node_(transports.node()), kernel_(transports.kernel()), outbox_(outbox), callbacks_(callbacks) {}

RendezvousSender::~RendezvousSender() = default;

// From the size of a ring on, the two copies also push the program's data out of the cache.
bool RendezvousSender::prefers_ring(const Send& send) {
  const transport::Route& route = outbox_.route_to(send.peer);
  if (!route.is_local() || route.local_rank == node_.self() || send.data.device() ||
      send.data.size >= transport::shm::Channel::data_size)
    return false;
  return !send.data.is_contiguous() || !kernel_.reaches(route.local_rank) ||
         outbox_.writes_quicker(send, kernel_.overhead(send.data.size));
}

void RendezvousSender::start(Send& send, bool prefers_ring) {
  const transport::Route& route = outbox_.route_to(send.peer);
  Entry entry{&send, send.peer, {.size = send.data.size, .method = Method::stream, .is_local = route.is_local()}};
  entry.request.is_bufferable = !send.is_synchronous && send.data.size <= route.capabilities->largest_buffered;
  entry.request.lacks_credit =
      !outbox_.has_credit(send.peer, send.data.size) &&
      send.data.size <= std::max(route.capabilities->largest_payload, route.capabilities->largest_push);
  route.is_local() ? prepare_locally(entry, route, prefers_ring) : prepare_remotely(entry, route);
  send.rendezvous = entries_.add(std::move(entry));
  RequestToSend& request = entries_[send.rendezvous].request;
  request.send = send.rendezvous;
  ++requests_made_;
  ++open_requests_;
  far_requests_ += is_far_work(request);
  outbox_.control(send.peer, PacketKind::request_to_send, to_header(send.envelope), request);
}

// A stream needs its sender, so it is chosen only by one that is waiting on a core of its own.
void RendezvousSender::prepare_locally(Entry& entry, const transport::Route& route, bool prefers_ring) {
  const Send& send = *entry.send;
  entry.request.record = node_.arena().allocate(sizeof(SendRecord));
  SendRecord& record = *new (node_.arena().at(entry.request.record)) SendRecord;
  if (send.data.size < least_direct_copy) return;
  if (send.data.device() && route.local_rank != node_.self())
    record.is_on_gpu = share_from_gpu(node_.arena(), send.data, record.shared, entry.packed_on_gpu);
  if (!send.data.is_contiguous() || (send.is_awaited && !node_.is_oversubscribed() && prefers_ring)) return;
  entry.request.method = Method::copy;
  entry.request.address = reinterpret_cast<std::uintptr_t>(send.data.base);
}

// A key in the request lets the receiver finish while the sender computes. A sender that waits anyway, and whose
// registration would not be kept, does better to register each piece while the last one travels.
void RendezvousSender::prepare_remotely(Entry& entry, const transport::Route& route) {
  const Send& send = *entry.send;
  const transport::Capabilities& can = *route.capabilities;
  const bool suits_card = send.data.is_contiguous() || (send.data.device() && can.has_rdma);
  if (!suits_card || send.data.size < std::min(least_direct_copy, can.largest_payload)) return;
  const transport::Region data = region_of(send.data);
  RequestToSend& request = entry.request;
  if (can.has_rdma) {
    if (send.data.device())
      entry.lease = open_to_card(*route.endpoint, send.data);
    else if (!send.is_awaited || data.length <= 2 * can.piece_size || route.endpoint->keeps_registered(data))
      entry.lease = route.endpoint->register_memory(data, transport::Rights::remote_read);
    request.method = entry.lease ? Method::read : Method::pieces;
    if (!entry.lease) return;
    request.key = entry.lease->remote.key;
    request.address = entry.lease->remote.address;
    request.owner = entry.lease->remote.owner;
  } else if (can.has_transfers) {
    entry.lease = route.endpoint->register_memory(data, transport::Rights::send);
    if (entry.lease) request.method = Method::transfer;
  }
}

RendezvousSender::Entry RendezvousSender::retire(OperationId id) {
  Entry entry = entries_.take(id);
  assert(!entry.whole && entry.open_pieces == 0);
  if (entry.send) entry.send->rendezvous = 0;
  if (entry.request.is_local) node_.arena().free(entry.request.record, sizeof(SendRecord));
  --open_requests_;
  far_requests_ -= is_far_work(entry.request);
  return entry;
}

// The lease ends first, since the user may free the memory once the send is done.
void RendezvousSender::finish(OperationId id) {
  if (Send* const send = retire(id).send) send->count(1);
}

void RendezvousSender::cancel(Send& send) {
  Entry& entry = entries_[send.rendezvous];
  const RequestToSend& request = entry.request;
  if (request.is_local && !node_.arena().at<SendRecord>(request.record)->close()) return;
  outbox_.control(send.peer, PacketKind::cancel, to_header(send.envelope), request);
  if (!request.is_local) return;
  entry.send = nullptr;
  entry.packed_on_gpu.reset();
  send.rendezvous = 0;
  send.end_as(send.withdrawal);
}

void RendezvousSender::lose(int peer) {
  for (const OperationId id :
       entries_.find_all([peer](const Entry& entry) { return entry.peer == peer && entry.whole; }))
    --entries_[entries_.take(id).whole].open_pieces;
  for (const OperationId id : entries_.find_all([peer](const Entry& entry) { return entry.peer == peer; })) {
    if (Send* const send = entries_[id].send) send->spoil(Ending::peer_failed);
    if (!entries_[id].is_in_transfer) finish(id);
  }
}

// Unasked, it comes from a receiver that has closed the context or is leaving.
void RendezvousSender::on_cancelled(const transport::Packet& packet) {
  const auto refusal = header_of<Refusal>(packet);
  if (Send* const send = retire(refusal.send).send)
    send->end_as(send->withdrawal == Ending::completed ? refusal.reason : send->withdrawal);
}

void RendezvousSender::on_clear_to_send(const transport::Packet& packet) {
  const auto pair = header_of<Pair>(packet);
  const auto clearance = packet.payload_as<ClearToSend>();
  Entry& entry = entries_[pair.send];
  Send& send = *entry.send;
  assert(clearance.range.length() > 0 && clearance.range.end <= send.data.size);
  assert(clearance.method == Method::stream || clearance.method == entry.request.method);
  if (clearance.method == Method::pieces) {
    entry.receive = pair.receive;
    entry.unsent = clearance.range;
    send_pieces(pair.send);
  } else if (clearance.method == Method::transfer) {
    transport::Region data = region_of(send.data).part(0, clearance.range.end);
    data.registration = entry.lease.get();
    entry.is_in_transfer = true;
    const OperationId done = callbacks_.add([this, id = pair.send] { finish(id); });
    outbox_.route_to(send.peer).endpoint->start_send(send.peer, data, clearance.ticket, done);
  } else {
    retire(pair.send);
    outbox_.stream(send, pair.receive, clearance.range);
  }
}

// Bytes on a GPU are staged first, and the piece is announced when they have come.
bool RendezvousSender::try_send_piece(OperationId id) {
  Entry& entry = entries_[id];
  Send& send = *entry.send;
  const transport::Route& route = outbox_.route_to(send.peer);
  datatype::Gpu* const gpu = datatype::Gpu::of(send.data);
  const auto chunk = gpu ? std::make_shared<memory::gpu::Chunk>(gpu->context) : nullptr;
  const std::int64_t length =
      std::min(entry.unsent.length(), gpu ? memory::gpu::Chunk::size : route.capabilities->piece_size);
  const Range range{entry.unsent.begin, entry.unsent.begin + length};
  transport::Lease lease = route.endpoint->register_memory(
      gpu ? region_of(*gpu, *chunk, length) : region_of(send.data).part(range.begin, length),
      transport::Rights::remote_read);
  if (!lease) return false;
  const Piece piece{range, lease->remote};
  const Pair pair{
      entries_.add({.send = &send, .peer = send.peer, .lease = std::move(lease), .whole = id, .staged = chunk}),
      entry.receive};
  entry.unsent.begin = range.end;
  ++entry.open_pieces;
  const auto announce = [this, peer = send.peer, pair, piece, chunk] {
    if (chunk && !chunk->is_back()) return false;
    outbox_.control(peer, PacketKind::piece, to_header(pair), piece);
    return true;
  };
  if (gpu) gpu->stage(datatype::Direction::pack, send.data, range.begin, length, *chunk);
  if (!announce()) outbox_.poll_until(announce);
  return true;
}

// A piece that cannot be registered waits for an earlier one's pages. If there is none, the rest is copied.
void RendezvousSender::send_pieces(OperationId id) {
  constexpr int most_open_pieces = 4;
  Entry& entry = entries_[id];
  Send& send = *entry.send;
  while (entry.unsent.length() > 0 && entry.open_pieces < most_open_pieces)
    if (!try_send_piece(id)) break;
  if (entry.open_pieces > 0) return;
  const Entry last = retire(id);
  last.unsent.length() > 0 ? outbox_.stream(send, last.receive, last.unsent) : send.count(1);
}

void RendezvousSender::on_finish(const transport::Packet& packet) {
  const OperationId id = header_of<Pair>(packet).send, whole = entries_[id].whole;
  if (!whole) return finish(id);
  entries_.take(id);
  --entries_[whole].open_pieces;
  send_pieces(whole);
}

void RendezvousSender::on_help(const transport::Packet& packet) {
  const int receiver = outbox_.route_to(packet.peer).local_rank;
  if (!kernel_.reaches(receiver)) return;
  const auto pair = header_of<Pair>(packet);
  const auto destination = packet.payload_as<Destination>();
  const Entry& entry = entries_[pair.send];
  Send& send = *entry.send;
  Chunks chunks(*node_.arena().at<SendRecord>(entry.request.record), destination.length, node_.self(), receiver);
  std::int64_t written = 0;
  while (const auto chunk = chunks.take()) {
    if (!kernel_.write(receiver, send.data.base + chunk->begin, destination.address + chunk->begin, chunk->length())) {
      send.add(1);
      outbox_.stream(send, pair.receive, *chunk);
      break;
    }
    written += chunk->length();
  }
  if (written > 0) outbox_.control(send.peer, PacketKind::written, to_header(Progress{pair.receive, written}));
}

}  // namespace weft::messaging
