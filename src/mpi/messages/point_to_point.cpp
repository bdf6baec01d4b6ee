// Sends, receives and probes.
#include "mpi/calls.hpp"
#include "mpi/messages/receive_operation.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {

using datatype::Buffer;
using messaging::Receive;
using messaging::Send;

// A message that MPI_Mprobe has set aside. MPI_MESSAGE_NO_PROC has neither field.
class Message final : public Object {
 public:
  std::shared_ptr<Communicator> comm;
  messaging::Arrival::Owner arrival;
};

namespace {

using diagnosis::Needs;

enum class Mode { standard, synchronous, buffered };

void add_need(const Communicator& comm, const Receive& receive, Needs& needs) {
  if (!receive.is_done()) needs.add(need_for(comm, receive.pattern()));
}

void add_need(const Communicator& comm, const Send& send, Needs& needs) {
  if (!send.is_done())
    needs.add({diagnosis::Need::Kind::receiver, comm.context().value, send.peer, send.envelope.tag(), send.data.size});
}

void start_send(const Communicator& comm, Send& send) {
  if (comm.is_revoked()) [[unlikely]]
    return send.end_as(messaging::Ending::revoked);
  if (send.peer == proc_null) return;
  comm.count_message(send.peer, send.data.size);
  comm.lane().start(send);
}

class SendOperation final : public Operation {
 public:
  SendOperation(Communicator& comm, const Outgoing& outgoing, Datatype& type, Mode mode)
      : comm_(comm),
        send_(outgoing.peer, outgoing.envelope, outgoing.data),
        type_(keep_layout(type, outgoing.data)),
        mode_(mode) {
    send_.is_synchronous = mode == Mode::synchronous;
  }

  void start() override {
    if (mode_ != Mode::buffered || send_.peer == proc_null || comm_.is_revoked()) return start_send(comm_, send_);
    send_space_of(comm_).send(comm_, send_.peer, send_.envelope, send_.data);
    comm_.count_message(send_.peer, send_.data.size);
  }
  bool is_done() const override { return send_.is_done(); }
  bool face_trouble() override { return mpi::face_trouble(comm_, send_); }
  void report(Status& status) const override {
    status.cancelled = send_.was_cancelled();
    check(comm_, send_);
  }
  void explain(const Request&, Needs& needs) const override { add_need(comm_, send_, needs); }
  void cancel() override { comm_.lane().cancel(send_); }

 private:
  Communicator& comm_;
  Send send_;
  std::shared_ptr<Datatype> type_;
  Mode mode_;
};

class ExchangeOperation final : public Operation {
 public:
  struct Parts {
    SendOperation send;
    ReceiveOperation receive;
    std::vector<std::byte> copy;  // what is sent, if the receive replaces the original
  };

  explicit ExchangeOperation(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

  void start() override {
    parts_->send.start();
    parts_->receive.start();
  }
  bool is_done() const override { return parts_->send.is_done() && parts_->receive.is_done(); }
  bool face_trouble() override {
    const bool has_sent = parts_->send.face_trouble();
    return parts_->receive.face_trouble() && has_sent;
  }
  void report(Status& status) const override {
    parts_->send.report(status);
    parts_->receive.report(status);
  }
  void explain(const Request& request, Needs& needs) const override {
    parts_->receive.explain(request, needs);
    parts_->send.explain(request, needs);
  }

 private:
  std::unique_ptr<Parts> parts_;
};

void report(const Communicator& comm, const Receive& receive, Out<Status> status) {
  Status result;
  fill_status(result, receive);
  status.set(result);
  check(comm, receive);
}

template <class SendOrReceive>
void wait_for(const Communicator& comm, SendOrReceive& operation) {
  comm.runtime().engine.wait(
      comm.context(), [&] { return is_over(comm, operation); },
      [&](Needs& needs) { add_need(comm, operation, needs); });
}

[[gnu::noinline]] void send_and_wait(const Communicator& comm, const Outgoing& outgoing, Mode mode) {
  Send send(outgoing.peer, outgoing.envelope, outgoing.data);
  send.is_synchronous = mode == Mode::synchronous;
  send.is_awaited = true;
  start_send(comm, send);
  wait_for(comm, send);
  check(comm, send);
}

void send_and_receive(const Communicator& comm, const Outgoing& outgoing, Receive& receive, Out<Status> status) {
  Send send(outgoing.peer, outgoing.envelope, outgoing.data);
  send.is_awaited = true;
  if (!outgoing.try_now(comm)) start_send(comm, send);
  start_receive(comm, receive);
  comm.runtime().engine.wait(
      comm.context(), [&] { return is_over(comm, receive) && is_over(comm, send); },
      [&](Needs& needs) { receive.is_done() ? add_need(comm, send, needs) : add_need(comm, receive, needs); });
  report(comm, receive, status);
  check(comm, send);
}

Handle<Request> send_request(Mode mode, bool is_persistent, const void* address, Count count, Datatype& type,
                             int destination, int tag, Communicator& comm) {
  const Outgoing outgoing(comm, type.buffer(address, count), destination, tag);
  Requests& requests = comm.runtime().requests;
  if (mode == Mode::standard && !is_persistent && outgoing.try_now(comm)) return requests.already_done();
  return requests.make<SendOperation>(&comm, is_persistent, comm, outgoing, type, mode);
}

Handle<Request> receive_request(bool is_persistent, void* address, Count count, Datatype& type, int source, int tag,
                                Communicator& comm) {
  const Buffer space = type.buffer(address, count);
  return comm.runtime().requests.make<ReceiveOperation>(&comm, is_persistent, comm, pattern_for(comm, source, tag),
                                                        space, type);
}

Handle<Request> exchange_request(Communicator& comm, const Outgoing& outgoing, Datatype& send_type,
                                 messaging::Envelope pattern, const Buffer& space, Datatype& receive_type,
                                 std::vector<std::byte> copy = {}) {
  std::unique_ptr<ExchangeOperation::Parts> parts(new ExchangeOperation::Parts{
      {comm, outgoing, send_type, Mode::standard}, {comm, pattern, space, receive_type}, std::move(copy)});
  return comm.runtime().requests.make<ExchangeOperation>(&comm, false, std::move(parts));
}

// With `message`, it sets the message aside. Returns whether there was one.
bool probe_for(Process& process, Communicator& comm, int source, int tag, bool waits,
               const Out<Handle<Message>>* message, Out<Status> status) {
  const messaging::Envelope pattern = pattern_for(comm, source, tag);
  if (comm.is_revoked()) throw messaging::Membership::error_of_revocation();
  if (source == proc_null) {
    if (message) message->set(Handle<Message>(&process.predefined<Message>("MPI_MESSAGE_NO_PROC")));
    status.set({proc_null});
    return true;
  }
  std::optional<messaging::Probed> probed;
  messaging::Arrival::Owner arrival;
  const auto is_found = [&] {
    probed = comm.lane().probe(pattern, message ? &arrival : nullptr);
    if (!probed && comm.is_troubled())
      if (const auto obstacle = obstacle_to_source(comm, source)) throw Error(*obstacle);
    return probed.has_value();
  };
  messaging::Engine& engine = process.runtime().engine;
  if (waits) {
    engine.wait(comm.context(), is_found, [&](Needs& needs) { needs.add(need_for(comm, pattern)); });
  } else if (!is_found()) {
    engine.poll(comm.context());
    is_found();
  }
  if (!probed) return false;
  status.set({probed->envelope.source(), probed->envelope.tag(), probed->size});
  if (message) {
    const auto kept = std::make_shared<Message>();
    kept->comm = retain(comm);
    kept->arrival = std::move(arrival);
    message->set(process.publish(kept));
  }
  return true;
}

Handle<Request> receive_matched(Process& process, void* address, Count count, Handle<Datatype> type,
                                const InOut<Handle<Message>>& handle) {
  Message& message = *handle.get();
  const Buffer space = type_for(process, type, count).buffer(address, count);
  Communicator& comm = message.comm ? *message.comm : *process.runtime().self;
  const messaging::Envelope pattern{0, message.arrival ? any_source : proc_null, any_tag};
  const Handle<Request> request = process.runtime().requests.make<ReceiveOperation>(
      &comm, false, comm, pattern, space, type_for(process, type, count),
      message.arrival ? std::move(message.arrival) : nullptr);
  process.release(handle);
  return request;
}

}  // namespace

void ReceiveOperation::explain(const Request& request, Needs& needs) const { add_need(*request.comm, receive_, needs); }

void define_messages(Process& process) { process.predefine("MPI_MESSAGE_NO_PROC", std::make_shared<Message>()); }

namespace call {

using Comm = Handle<Communicator>;
using Type = Handle<Datatype>;
using NewRequest = Out<Handle<Request>>;

[[gnu::flatten]] void send(Process& process, const void* address, Count count, Type type, int destination, int tag,
                           Comm handle) {
  const Communicator& comm = *handle;
  const Outgoing outgoing(comm, type_for(process, type, count).buffer(address, count), destination, tag);
  if (!outgoing.try_now(comm)) send_and_wait(comm, outgoing, Mode::standard);
}

void ssend(Process& process, const void* address, Count count, Type type, int destination, int tag, Comm comm) {
  const Outgoing outgoing(*comm, type_for(process, type, count).buffer(address, count), destination, tag);
  send_and_wait(*comm, outgoing, Mode::synchronous);
}

void bsend(Process& process, const void* address, Count count, Type type, int destination, int tag, Comm comm) {
  if (comm->is_revoked()) throw messaging::Membership::error_of_revocation();
  SendOperation(*comm, Outgoing(*comm, type_for(process, type, count).buffer(address, count), destination, tag),
                type_for(process, type, count), Mode::buffered)
      .start();
}

[[gnu::flatten]] void recv(Process& process, void* address, Count count, Type type, int source, int tag, Comm handle,
                           Out<Status> status) {
  const Communicator& comm = *handle;
  Receive receive(pattern_for(comm, source, tag), type_for(process, type, count).buffer(address, count));
  start_receive(comm, receive);
  wait_for(comm, receive);
  report(comm, receive, status);
}

[[gnu::flatten]] void isend(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
                            NewRequest request) {
  request.set(send_request(Mode::standard, false, address, count, type_for(process, type, count), to, tag, *comm));
}

void issend(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
            NewRequest request) {
  request.set(send_request(Mode::synchronous, false, address, count, type_for(process, type, count), to, tag, *comm));
}

void ibsend(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
            NewRequest request) {
  request.set(send_request(Mode::buffered, false, address, count, type_for(process, type, count), to, tag, *comm));
}

void send_init(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
               NewRequest request) {
  request.set(send_request(Mode::standard, true, address, count, type_for(process, type, count), to, tag, *comm));
}

void ssend_init(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
                NewRequest request) {
  request.set(send_request(Mode::synchronous, true, address, count, type_for(process, type, count), to, tag, *comm));
}

void bsend_init(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
                NewRequest request) {
  request.set(send_request(Mode::buffered, true, address, count, type_for(process, type, count), to, tag, *comm));
}

[[gnu::flatten]] void irecv(Process& process, void* address, Count count, Type type, int source, int tag, Comm comm,
                            NewRequest request) {
  request.set(receive_request(false, address, count, type_for(process, type, count), source, tag, *comm));
}

void recv_init(Process& process, void* address, Count count, Type type, int source, int tag, Comm comm,
               NewRequest request) {
  request.set(receive_request(true, address, count, type_for(process, type, count), source, tag, *comm));
}

[[gnu::flatten]] void sendrecv(Process& process, const void* send_address, Count send_count, Type send_type,
                               int destination, int send_tag, void* address, Count count, Type type, int source,
                               int tag, Comm handle, Out<Status> status) {
  const Communicator& comm = *handle;
  const Outgoing outgoing(comm, type_for(process, send_type, send_count).buffer(send_address, send_count), destination,
                          send_tag);
  Receive receive(pattern_for(comm, source, tag), type_for(process, type, count).buffer(address, count));
  send_and_receive(comm, outgoing, receive, status);
}

void sendrecv_replace(Process& process, void* address, Count count, Type type, int destination, int send_tag,
                      int source, int tag, Comm comm, Out<Status> status) {
  Receive receive(pattern_for(*comm, source, tag), type_for(process, type, count).buffer(address, count));
  const std::vector<std::byte> copy = packed_copy(receive.space);
  send_and_receive(*comm, Outgoing(*comm, Buffer::of_all(copy), destination, send_tag), receive, status);
}

void isendrecv(Process& process, const void* send_address, Count send_count, Type send_type, int destination,
               int send_tag, void* address, Count count, Type type, int source, int tag, Comm comm,
               NewRequest request) {
  const Outgoing outgoing(*comm, type_for(process, send_type, send_count).buffer(send_address, send_count), destination,
                          send_tag);
  request.set(exchange_request(*comm, outgoing, type_for(process, send_type, send_count),
                               pattern_for(*comm, source, tag), type_for(process, type, count).buffer(address, count),
                               type_for(process, type, count)));
}

void isendrecv_replace(Process& process, void* address, Count count, Type type, int destination, int send_tag,
                       int source, int tag, Comm comm, NewRequest request) {
  const Buffer space = type_for(process, type, count).buffer(address, count);
  std::vector<std::byte> copy = packed_copy(space);
  const Outgoing outgoing(*comm, Buffer::of_all(copy), destination, send_tag);
  request.set(exchange_request(*comm, outgoing, type_for(process, type, count), pattern_for(*comm, source, tag), space,
                               type_for(process, type, count), std::move(copy)));
}

void probe(Process& process, int source, int tag, Comm comm, Out<Status> status) {
  probe_for(process, *comm, source, tag, true, nullptr, status);
}

void iprobe(Process& process, int source, int tag, Comm comm, Out<int> flag, Out<Status> status) {
  flag.set(probe_for(process, *comm, source, tag, false, nullptr, status));
}

void mprobe(Process& process, int source, int tag, Comm comm, Out<Handle<Message>> message, Out<Status> status) {
  probe_for(process, *comm, source, tag, true, &message, status);
}

void improbe(Process& process, int source, int tag, Comm comm, Out<int> flag, Out<Handle<Message>> message,
             Out<Status> status) {
  message.set({});
  flag.set(probe_for(process, *comm, source, tag, false, &message, status));
}

void imrecv(Process& process, void* address, Count count, Type type, InOut<Handle<Message>> message,
            NewRequest request) {
  request.set(receive_matched(process, address, count, type, message));
}

void mrecv(Process& process, void* address, Count count, Type type, InOut<Handle<Message>> message,
           Out<Status> status) {
  wait(process, {{}, receive_matched(process, address, count, type, message)}, status);
}

}  // namespace call
}  // namespace weft::mpi
