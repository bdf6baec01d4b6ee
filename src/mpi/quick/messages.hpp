// Small sends, receives into adjacent bytes, and the completion of their requests.
#pragma once

#include "mpi/calls.hpp"
#include "mpi/messages/receive_operation.hpp"
#include "mpi/quick/plain.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi::quick {

inline bool is_plain_receive(const void* address, Count count, const Datatype* type, int source, int tag,
                             const Communicator* comm) {
  return is_sound(comm) && (is_partner(*comm, source) || source == any_source) && (tag >= 0 || tag == any_tag) &&
         is_plain(address, count, type);
}

inline bool send(Process&, const void* address, Count count, const Datatype* type, int destination, int tag,
                 const Communicator* comm) {
  messaging::Lane* const lane = comm ? comm->lane_if_sound() : nullptr;
  if (!lane || !is_partner(*comm, destination) || tag < 0 || !is_plain(address, count, type)) [[unlikely]]
    return false;
  const int peer = comm->partners()[destination];
  const Buffer data = type->adjacent_buffer(address, count);
  if (!lane->try_send(peer, {comm->context().value, comm->rank(), tag}, data)) return false;
  comm->count_message(peer, data.size);
  return true;
}

bool isend(Process& process, const void* address, Count count, const Datatype* type, int destination, int tag,
           const Communicator* comm, auto request) {
  if (!request.is_valid() || !send(process, address, count, type, destination, tag, comm)) [[unlikely]]
    return false;
  request.set(process.runtime().requests.already_done());
  return true;
}

bool try_receive(const Communicator& comm, const Buffer& space, int source, int tag, auto status) {
  const int peer = source == any_source ? source : comm.partners()[source];
  messaging::Probed message;
  if (!comm.runtime().engine.try_receive(comm.context(), peer, {comm.context().value, source, tag}, space, message))
    return false;
  status.set({message.envelope.source(), message.envelope.tag(), message.size});
  return true;
}

bool recv(Process&, void* address, Count count, const Datatype* type, int source, int tag, const Communicator* comm,
          auto status) {
  if (!status.is_valid() || !is_plain_receive(address, count, type, source, tag, comm)) [[unlikely]]
    return false;
  return try_receive(*comm, type->adjacent_buffer(address, count), source, tag, status);
}

bool sendrecv(Process& process, const void* send_address, Count send_count, const Datatype* send_type, int destination,
              int send_tag, void* address, Count count, Datatype* type, int source, int tag, Communicator* comm,
              auto status) {
  if (!status.is_valid() || !is_plain_receive(address, count, type, source, tag, comm) ||
      !send(process, send_address, send_count, send_type, destination, send_tag, comm)) [[unlikely]]
    return false;
  if (!try_receive(*comm, type->adjacent_buffer(address, count), source, tag, status)) [[unlikely]]
    call::recv(process, address, count, Handle<Datatype>(type), source, tag, Handle<Communicator>(comm),
               status.for_core());
  return true;
}

bool irecv(Process& process, void* address, Count count, Datatype* type, int source, int tag, Communicator* comm,
           auto handle) {
  if (!handle.is_valid() || !is_plain_receive(address, count, type, source, tag, comm)) [[unlikely]]
    return false;
  Request& request = *process.runtime().requests.make<ReceiveOperation>(
      comm, false, *comm, messaging::Envelope(comm->context().value, source, tag),
      type->adjacent_buffer(address, count), *type);
  request.plain_receive = static_cast<ReceiveOperation*>(request.operation);
  handle.set(Handle<Request>(&request));
  return true;
}

[[gnu::noinline]] inline bool wait_for(messaging::Engine& engine, const Request& request) {
  engine.wait(
      request.context,
      [&, &receive = request.plain_receive->receive()] { return receive.is_done() || request.comm->is_troubled(); },
      [&](diagnosis::Needs& needs) { request.operation->explain(request, needs); });
  return request.plain_receive->is_done();
}

// Waits if the request is a plain receive. Returns whether it is complete now, with no error and nothing to call.
inline bool await(Runtime& runtime, Handle<Request> handle) {
  if (handle.is_null() || handle.object() == runtime.requests.already_done().object()) return true;
  if (!handle.object() || !handle->plain_receive) [[unlikely]]
    return false;
  const messaging::Receive& receive = handle->plain_receive->receive();
  if (!receive.is_done() && !wait_for(runtime.engine, *handle)) return false;
  return receive.size <= receive.space.size && !receive.has_failed();
}

// After `await`.
void conclude(Runtime& runtime, auto handles, auto statuses, int index, bool sets_error) {
  Request* const request = static_cast<Request*>(handles[index].object());
  Status status = request ? Status() : empty_status;
  if (request && request->plain_receive) {
    fill_status(status, request->plain_receive->receive());
    runtime.requests.recycle(*request, *request->plain_receive);
  } else if (request && !request->operation) {
    fail_request_over();  // the list names it twice
  }
  if (sets_error) status.error = ErrorCode();
  statuses.set(status, index);
  handles.set({}, index);
}

bool waitall(Process& process, int count, auto requests, auto statuses, bool sets_errors = true) {
  if (count < 0 || !requests.is_valid() || !statuses.is_valid()) [[unlikely]]
    return false;
  Runtime& runtime = process.runtime();
  for (int i = 0; i < count; ++i)
    if (!await(runtime, requests[i])) [[unlikely]]
      return false;
  for (int i = 0; i < count; ++i) conclude(runtime, requests, statuses, i, sets_errors);
  return true;
}

bool wait(Process& process, auto request, auto status) { return waitall(process, 1, request, status, false); }

}  // namespace weft::mpi::quick
