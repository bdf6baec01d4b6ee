#include "messaging/rendezvous_receiver.hpp"

#include "messaging/gpu_read.hpp"
#include "messaging/send_record.hpp"

namespace weft::messaging {

RendezvousReceiver::RendezvousReceiver(transport::Transports& transports, Outbox& outbox, Callbacks& callbacks,
                                       Incoming& incoming, RendezvousSender& sender)
    : node_(transports.node()),
      kernel_(transports.kernel()),
      outbox_(outbox),
      callbacks_(callbacks),
      incoming_(incoming),
      sender_(sender) {}

bool RendezvousReceiver::is_open(const RequestToSend& request) {
  return !request.is_local || node_.arena().at<SendRecord>(request.record)->is_open;
}

bool RendezvousReceiver::claim(const RequestToSend& request) {
  return !request.is_local || node_.arena().at<SendRecord>(request.record)->close();
}

void RendezvousReceiver::accept(Receive& receive, int peer, const RequestToSend& request) {
  const std::int64_t length = std::min(request.size, receive.space.size);
  const transport::Route& route = outbox_.route_to(peer);
  if (length == 0) return outbox_.control(peer, PacketKind::finish, to_header(Pair{request.send}));
  const bool is_on_gpu = receive.space.device();
  const OperationId id = incoming_.expect(peer, receive, length);
  if (!is_on_gpu || !try_copy_to_gpu(id, route, request, length)) fetch(id, route, request, length);
}

OperationId RendezvousReceiver::accept_into_buffer(int peer, const RequestToSend& request) {
  const OperationId id = incoming_.expect_in_buffer(peer, request.size);
  if (request.size == 0)
    outbox_.control(peer, PacketKind::finish, to_header(Pair{request.send}));
  else
    fetch(id, outbox_.route_to(peer), request, request.size);
  return id;
}

bool RendezvousReceiver::try_copy_to_gpu(OperationId id, const transport::Route& route, const RequestToSend& request,
                                         std::int64_t length) {
  if (!route.is_local()) return false;
  const Buffer space = incoming_.space_of(id);
  std::shared_ptr<memory::gpu::Milestone> end;
  if (route.local_rank == node_.self()) {
    datatype::copy(sender_.data_of(request.send).part(0, length), space);
  } else {
    const SendRecord& record = *node_.arena().at<SendRecord>(request.record);
    if (record.is_on_gpu) end = start_copy_between_gpus(node_.arena(), record.shared, length, space);
    if (!end) return false;
  }
  finish_when(route.peer, {request.send, id}, length, [end] { return !end || end->is_reached(); });
  // This rank may leave MPI before the copy ends, and its sender must then know whom to summon.
  route.outlet->note_blocked();
  return true;
}

void RendezvousReceiver::finish_when(int peer, Pair pair, std::int64_t length, std::function<bool()> has_come) {
  incoming_.begin_transfer(pair.receive, length);
  outbox_.poll_until([this, peer, pair, length, has_come = std::move(has_come)] {
    if (!has_come()) return false;
    outbox_.control(peer, PacketKind::finish, to_header(pair));
    incoming_.end_transfer(pair.receive, length);
    return true;
  });
}

void RendezvousReceiver::fetch(OperationId id, const transport::Route& route, const RequestToSend& request,
                               std::int64_t length) {
  const Pair pair{request.send, id};
  const Buffer space = incoming_.space_of(id);
  ClearToSend clearance{Method::stream, {0, length}};
  const bool is_by_card = request.method == Method::read || request.method == Method::pieces;
  switch (space.is_contiguous() || (space.device() && is_by_card) ? request.method : Method::stream) {
    case Method::stream: break;
    case Method::read: return read(route.peer, pair, {clearance.range, request.remote_region()});
    case Method::pieces: clearance.method = Method::pieces; break;
    case Method::copy:
      if (kernel_.reaches(route.local_rank)) clearance.range = copy(id, route, request, length);
      if (clearance.range.length() == 0) return outbox_.control(route.peer, PacketKind::finish, to_header(pair));
      break;
    case Method::transfer:
      const OperationId done = callbacks_.add([this, id, length] { incoming_.end_transfer(id, length); });
      if (const auto ticket = route.endpoint->start_receive(route.peer, {space.base, length}, done)) {
        incoming_.begin_transfer(id, length);
        clearance = {Method::transfer, clearance.range, *ticket};
      } else {
        callbacks_.take(done);
      }
  }
  outbox_.control(route.peer, PacketKind::clear_to_send, to_header(pair), clearance);
}

// Returns the bytes that the kernel refused to copy.
Range RendezvousReceiver::copy(OperationId id, const transport::Route& route, const RequestToSend& request,
                               std::int64_t length) {
  std::byte* const to = incoming_.space_of(id).base;
  const auto try_copy = [&](Range range) {
    const std::byte* const from = datatype::displace(nullptr, request.address + range.begin);
    const bool is_copied = kernel_.read(route.local_rank, to + range.begin, from, range.length());
    if (is_copied) incoming_.count(id, range.length());
    return is_copied;
  };
  // A rank that is sending too is in an exchange, where the other has as much to copy as itself.
  if (sender_.has_open_requests() || node_.is_oversubscribed() || route.local_rank == node_.self())
    return {0, try_copy({0, length}) ? 0 : length};
  Chunks chunks(*node_.arena().at<SendRecord>(request.record), length, node_.self(), route.local_rank);
  if (chunks.count() > 1)
    outbox_.control(route.peer, PacketKind::help, to_header(Pair{request.send, id}), Destination{to, length});
  Range refused{0, 0};
  while (const auto chunk = chunks.take()) {
    if (refused.length() > 0)
      refused = {std::min(refused.begin, chunk->begin), std::max(refused.end, chunk->end)};
    else if (!try_copy(*chunk))
      refused = *chunk;
  }
  return refused;
}

void RendezvousReceiver::on_piece(const transport::Packet& packet) {
  read(packet.peer, header_of<Pair>(packet), packet.payload_as<Piece>());
}

void RendezvousReceiver::read(int peer, Pair pair, const Piece& piece) {
  const std::int64_t length = piece.range.length();
  if (const Buffer& space = incoming_.space_of(pair.receive); space.device()) {
    const auto read = std::make_shared<GpuRead>(outbox_, callbacks_, peer, space, piece);
    return finish_when(peer, pair, length, [read] { return read->advance(); });
  }
  const transport::Region here = region_of(incoming_.space_of(pair.receive)).part(piece.range.begin, length);
  const OperationId done = callbacks_.add([this, peer, pair, length] {
    outbox_.control(peer, PacketKind::finish, to_header(pair));
    incoming_.end_transfer(pair.receive, length);
  });
  incoming_.begin_transfer(pair.receive, length);
  outbox_.route_to(peer).endpoint->start({transport::RemoteAccess::Direction::get, peer, here, piece.region}, done);
}

}  // namespace weft::messaging
