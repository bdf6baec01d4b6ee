// The calls that make streams, and those that take their places on one.
#include "base/hex.hpp"
#include "collective/collectives.hpp"
#include "datatype/gpu/gpus.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/info.hpp"
#include "mpi/messages/addressing.hpp"
#include "mpi/runtime.hpp"
#include "mpi/streams/stream.hpp"

namespace weft::mpi {
namespace {

Stream& stream_of(const Communicator& comm) {
  if (!comm.stream || !comm.stream->is_a_gpus())
    fail(ErrorClass::comm, "the communicator has no GPU stream: make one with MPIX_Stream_comm_create");
  return *comm.stream;
}

// A send or a receive, from its call until the stream has passed its wait. A receive's buffer is staged too, since a
// short message must leave the rest as it is.
struct EnqueuedMessage {
  EnqueuedMessage(Communicator& comm, Datatype& type, const datatype::Buffer& buffer)
      : comm(retain(comm)), type(retain(type)), staged(stream_of(comm), buffer) {}

  void start() {
    if (receive) return start_receive(*comm, *receive);
    if (comm->is_revoked()) return send->end_as(messaging::Ending::revoked);
    if (send->peer != proc_null) comm->lane().start(*send);
  }

  Status wait() {
    Status status = empty_status;
    comm->runtime().engine.wait(comm->context(),
                                [this] { return send ? is_over(*comm, *send) : is_over(*comm, *receive); });
    send ? check(*comm, *send) : check(*comm, *receive);
    if (receive) fill_status(status, *receive);
    return status;
  }

  const std::shared_ptr<Communicator> comm;
  const std::shared_ptr<Datatype> type;
  const Stream::Staged staged;
  std::optional<messaging::Send> send;
  std::optional<messaging::Receive> receive;
};

using MessagePtr = std::shared_ptr<EnqueuedMessage>;

MessagePtr enqueue_start(const char* name, const MessagePtr& message) {
  message->comm->stream->enqueue(name, [message] {
    message->start();
    message->comm->runtime().engine.go_on_in_background();
  });
  return message;
}

MessagePtr enqueue_send(const char* name, const void* address, Count count, Datatype& type, int destination, int tag,
                        Communicator& comm) {
  const Outgoing outgoing(comm, type.buffer(address, count), destination, tag);
  const auto message = std::make_shared<EnqueuedMessage>(comm, type, outgoing.data);
  message->send.emplace(outgoing.peer, outgoing.envelope, message->staged.on_host());
  return enqueue_start(name, message);
}

MessagePtr enqueue_receive(const char* name, void* address, Count count, Datatype& type, int source, int tag,
                           Communicator& comm) {
  const messaging::Envelope pattern = pattern_for(comm, source, tag);
  const auto message =
      std::make_shared<EnqueuedMessage>(comm, type, type.buffer(address, source == proc_null ? 0 : count));
  message->receive.emplace(pattern, message->staged.on_host());
  return enqueue_start(name, message);
}

// `owner` lives until the stream has copied the bytes.
void enqueue_copy_back(const char* name, Stream& stream, const Stream::Staged& staged,
                       std::shared_ptr<const void> owner) {
  staged.copy_back();
  stream.enqueue(name, [owner = std::move(owner)] {});
}

void enqueue_wait(const char* name, const MessagePtr& message, const std::function<void(const Status&)>& report) {
  Stream& stream = *message->comm->stream;
  stream.enqueue(name, [message, report] { report(message->wait()); });
  if (message->receive) enqueue_copy_back(name, stream, message->staged, message);
}

class EnqueuedOperation final : public Operation {
 public:
  explicit EnqueuedOperation(MessagePtr message) : message(std::move(message)) {}
  // The lane may still use a message whose wait was never enqueued.
  ~EnqueuedOperation() override {
    if (message) enqueue_wait("MPI_Request_free", message, [](const Status&) {});
  }
  void report(Status&) const override {
    fail(ErrorClass::request,
         "a request of an _enqueue call must be completed by MPIX_Wait_enqueue or MPIX_Waitall_enqueue");
  }

  MessagePtr message;
};

EnqueuedOperation* enqueued(Handle<Request> request) {
  if (request.is_null()) return nullptr;
  auto* const operation = dynamic_cast<EnqueuedOperation*>(request->operation);
  if (!operation) fail(ErrorClass::request, "the request is not one of MPIX_Isend_enqueue or MPIX_Irecv_enqueue");
  return operation;
}

void complete(const char* name, Process& process, Handle<Request> request,
              const std::function<void(const Status&)>& report) {
  EnqueuedOperation* const operation = enqueued(request);
  if (!operation) return report(empty_status);
  enqueue_wait(name, std::exchange(operation->message, nullptr), report);
  process.runtime().requests.recycle(*request);
}

}  // namespace

namespace call {

using Comm = Handle<Communicator>;
using Type = Handle<Datatype>;

void mpix_info_set_hex(Process& process, Handle<Info> info, std::string_view key, const void* value, int size) {
  require_not_negative(size, "value_size");
  if (!value && size > 0) fail_null_pointer("value");
  info_set(process, info, key, to_hex({static_cast<const char*>(value), static_cast<std::size_t>(size)}));
}

void mpix_stream_create(Process& process, Handle<Info> info, Out<int> handle) {
  using memory::gpu::Vendor;
  const std::string type = info.is_null() ? "" : info->get("type").value_or("");
  memory::gpu::Driver* driver = nullptr;
  memory::gpu::Stream stream = nullptr;
  if (!type.empty()) {
    if (type != "cudaStream_t" && type != "hipStream_t")
      fail(ErrorClass::info_value, "the type is \"{}\" but must be cudaStream_t or hipStream_t", type);
    const std::string digits = info->get("value").value_or("");
    if (digits.size() != 2 * sizeof(void*) || digits.find_first_not_of("0123456789abcdef") != std::string::npos)
      fail(ErrorClass::info_value, "the key \"value\" must have the stream's {} bytes, from MPIX_Info_set_hex",
           sizeof(void*));
    from_hex(digits).copy(reinterpret_cast<char*>(&stream), sizeof(void*));
    driver = process.gpus().drivers.load(type == "cudaStream_t" ? Vendor::cuda : Vendor::hip);
    if (!driver) fail(ErrorClass::info_value, "the type is {}, but that vendor's library cannot be used here", type);
    process.runtime().allow_threads();
  }
  handle.set(process.runtime().streams.add(std::make_shared<Stream>(process, driver, stream)));
}

void mpix_stream_free(Process& process, InOut<int> handle) {
  process.runtime().streams.remove(handle.get());
  handle.set(Streams::null);
}

void mpix_stream_comm_create(Process& process, Comm parent, int handle, Out<Comm> result) {
  parent->require_intra();
  std::shared_ptr<Stream> stream = process.runtime().streams.find(handle);
  const auto comm = create(*parent, parent->members());
  comm->stream = std::move(stream);
  comm->twin_for_stream = create(*parent, parent->members());
  result.set(process.publish(comm));
}

void mpix_send_enqueue(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm) {
  enqueue_wait("MPIX_Send_enqueue",
               enqueue_send("MPIX_Send_enqueue", address, count, type_for(process, type, count), to, tag, *comm),
               [](const Status&) {});
}

void mpix_recv_enqueue(Process& process, void* address, Count count, Type type, int source, int tag, Comm comm,
                       Out<Status> status) {
  const char* const name = "MPIX_Recv_enqueue";
  enqueue_wait(name, enqueue_receive(name, address, count, type_for(process, type, count), source, tag, *comm),
               [status](const Status& result) { status.set(result); });
}

void mpix_isend_enqueue(Process& process, const void* address, Count count, Type type, int to, int tag, Comm comm,
                        Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<EnqueuedOperation>(
      &*comm, false,
      enqueue_send("MPIX_Isend_enqueue", address, count, type_for(process, type, count), to, tag, *comm)));
}

void mpix_irecv_enqueue(Process& process, void* address, Count count, Type type, int source, int tag, Comm comm,
                        Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<EnqueuedOperation>(
      &*comm, false,
      enqueue_receive("MPIX_Irecv_enqueue", address, count, type_for(process, type, count), source, tag, *comm)));
}

void mpix_wait_enqueue(Process& process, InOut<Handle<Request>> request, Out<Status> status) {
  complete("MPIX_Wait_enqueue", process, request.get(), [status](const Status& result) { status.set(result); });
  request.set({});
}

void mpix_waitall_enqueue(Process& process, int count, InOutArray<Handle<Request>> requests,
                          InOutArray<Status> statuses) {
  require_not_negative(count, "count", ErrorClass::count);
  for (int index = 0; index < count; ++index) enqueued(requests[index]);
  for (int index = 0; index < count; ++index) {
    complete("MPIX_Waitall_enqueue", process, requests[index], [statuses, index](const Status& result) {
      if (statuses.is_wanted()) statuses.set(index, result);
    });
    requests.set(index, {});
  }
}

void mpix_allreduce_enqueue(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, Comm comm) {
  struct Reduction {
    std::shared_ptr<Communicator> comm;
    std::shared_ptr<Datatype> type;
    std::shared_ptr<Op> op;
    datatype::Reducer reducer;
    Stream::Staged input, output;
  };
  const char* const name = "MPIX_Allreduce_enqueue";
  Stream& stream = stream_of(*comm);
  const datatype::Buffer output = type->buffer(out, count), input = in == in_place ? output : type->buffer(in, count);
  const std::shared_ptr<Reduction> reduction(new Reduction{
      retain(*comm), retain(*type), retain(*op), op->reducer(*type), {stream, input}, {stream, output, std::nullopt}});
  stream.enqueue(name, [reduction] {
    const datatype::Buffer& operand = reduction->input.on_host();
    reduction->comm->twin_for_stream->team().run(
        [&](collective::Call call) {
          return collective::allreduce(call, operand, reduction->output.on_host(), reduction->reducer);
        },
        {collective::Collective::allreduce, collective::Signature::none, operand.size});
  });
  enqueue_copy_back(name, stream, reduction->output, reduction);
}

}  // namespace call
}  // namespace weft::mpi
