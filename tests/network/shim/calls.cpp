// libfabric's tables of calls on endpoints and completion queues.
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_ext.h>
#include <rdma/fi_tagged.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "atomics.hpp"
#include "endpoint.hpp"

namespace shim {
namespace {

int open_endpoints = 0;

ssize_t read_queue(fid_cq* face, void* entries, std::size_t room) {
  auto& queue = behind<Queue>(face);
  const Visit visit(queue.domain);
  if (!queue.failures.empty()) return -FI_EAVAIL;
  std::size_t count = 0;
  for (Endpoint* endpoint : queue.endpoints) {
    endpoint->progress();
    // Each format begins with the shorter ones.
    for (std::optional<fi_cq_tagged_entry> entry; count < room && (entry = endpoint->next_completion());)
      std::memcpy(static_cast<char*>(entries) + queue.entry_size * count++, &*entry, queue.entry_size);
  }
  return count > 0 ? static_cast<ssize_t>(count) : -FI_EAGAIN;
}

ssize_t read_failure(fid_cq* face, fi_cq_err_entry* failure, std::uint64_t) {
  auto& queue = behind<Queue>(face);
  const Visit visit(queue.domain);
  if (queue.failures.empty()) return -FI_EAGAIN;
  *failure = queue.failures.front();
  queue.failures.pop_front();
  return 1;
}

int get_wait_descriptor(fid* face, int command, void* result) {
  const int descriptor = behind<Queue>(face).descriptor;
  if (command != FI_GETWAIT || descriptor < 0) return -FI_ENOSYS;
  *static_cast<int*>(result) = descriptor;
  return 0;
}

int close_queue(fid* face) {
  auto& queue = behind<Queue>(face);
  const Visit visit(queue.domain);
  demand(queue.endpoints.empty(), "an endpoint must be closed before its queue");
  if (queue.descriptor >= 0) close(queue.descriptor);
  --queue.domain.children;
  delete &queue;
  return 0;
}

int close_endpoint(fid* face) {
  auto& endpoint = behind<Endpoint>(face);
  if (endpoint.link) endpoint.link->unplug();
  const Visit visit(endpoint.domain);
  for (const Region* region : endpoint.domain.regions)
    demand(region->endpoint != face, "a bound region must be closed before its endpoint");
  if (endpoint.queue) endpoint.queue->endpoints.erase(&endpoint);
  --endpoint.domain.children;
  --open_endpoints;
  delete &endpoint;
  return 0;
}

int bind_endpoint(fid* face, fid* other, std::uint64_t flags) {
  auto& endpoint = behind<Endpoint>(face);
  const Visit visit(endpoint.domain);
  demand(!endpoint.link, "only a disabled endpoint may be bound");
  if (other->fclass == FI_CLASS_AV) {
    endpoint.table = &behind<AddressTable>(other);
    return 0;
  }
  demand(flags == (FI_TRANSMIT | FI_RECV), "the shim has one queue for all of an endpoint's completions");
  endpoint.queue = &behind<Queue>(other);
  return 0;
}

int enable_endpoint(fid* face, int command, void*) {
  auto& endpoint = behind<Endpoint>(face);
  const Visit visit(endpoint.domain);
  demand(command == FI_ENABLE && endpoint.queue && endpoint.table,
         "an endpoint must have a queue and a table before it is enabled");
  const int result = endpoint.enable();
  if (result == 0) endpoint.queue->endpoints.insert(&endpoint);
  return result;
}

int name_endpoint(fid* face, void* address, std::size_t* length) {
  auto& endpoint = behind<Endpoint>(face);
  const Visit visit(endpoint.domain);
  demand(endpoint.link && *length >= sizeof(Address), "an endpoint must be enabled before use");
  std::memcpy(address, &endpoint.link->address(), *length = sizeof(Address));
  return 0;
}

int get_option(fid* face, int, int name, void* value, std::size_t*) {
  const Domain& domain = behind<Endpoint>(face).domain;
  constexpr int emulated_read = FI_OPT_EFA_RNR_RETRY + 1;
  if (domain.profile.provider != "efa" || name != emulated_read || fi_version() < FI_VERSION(1, 18))
    return -FI_ENOPROTOOPT;
  *static_cast<bool*>(value) = !domain.has_rdma;
  return 0;
}

ssize_t post(fid_ep* face, Operation operation) { return behind<Endpoint>(face).post(std::move(operation)); }

// The queue is not selective, so every call with a message completes.
template <class Message>
Operation operation_of(std::uint64_t direction, const Message& message, std::uint64_t flags, const Packet::Head& head) {
  demand(message.iov_count <= 1, "a call must not exceed iov_limit");
  const iovec here = message.iov_count > 0 ? *message.msg_iov : iovec{};
  void* const descriptor = message.iov_count > 0 && message.desc ? *message.desc : nullptr;
  return {direction,    here.iov_base,   here.iov_len,          descriptor,
          message.addr, message.context, flags | FI_COMPLETION, head};
}

Packet::Head tagged(std::uint64_t tag) { return {.kind = Packet::Kind::message, .is_tagged = true, .tag = tag}; }

fi_ops_msg message_calls{
    .size = sizeof message_calls,
    .recv =
        [](fid_ep* face, void* buffer, std::size_t length, void* descriptor, fi_addr_t peer, void* context) {
          return post(face, {FI_RECV, buffer, length, descriptor, peer, context});
        },
    .send =
        [](fid_ep* face, const void* buffer, std::size_t length, void* descriptor, fi_addr_t peer, void* context) {
          return post(face, {FI_SEND, buffer, length, descriptor, peer, context});
        },
    .sendmsg =
        [](fid_ep* face, const fi_msg* message, std::uint64_t flags) {
          return post(face, operation_of(FI_SEND, *message, flags, {Packet::Kind::message}));
        },
    .inject =
        [](fid_ep* face, const void* buffer, std::size_t length, fi_addr_t peer) {
          return post(face, {FI_SEND, buffer, length, nullptr, peer, nullptr, FI_INJECT});
        }};

fi_ops_tagged tagged_calls{
    .size = sizeof tagged_calls,
    .recv =
        [](fid_ep* face, void* buffer, std::size_t length, void* descriptor, fi_addr_t peer, std::uint64_t tag,
           std::uint64_t ignored_bits, void* context) {
          return post(face,
                      {FI_RECV, buffer, length, descriptor, peer, context, FI_COMPLETION, tagged(tag), ignored_bits});
        },
    .send =
        [](fid_ep* face, const void* buffer, std::size_t length, void* descriptor, fi_addr_t peer, std::uint64_t tag,
           void* context) {
          return post(face, {FI_SEND, buffer, length, descriptor, peer, context, FI_COMPLETION, tagged(tag)});
        }};

template <std::uint64_t direction>
ssize_t access_remotely(fid_ep* face, const fi_msg_rma* message, std::uint64_t flags) {
  demand(message->rma_iov_count == 1, "a call must not exceed iov_limit");
  demand(direction == FI_READ || flags & FI_DELIVERY_COMPLETE, "a write may otherwise complete before it lands");
  const Packet::Kind kind = direction == FI_READ ? Packet::Kind::read : Packet::Kind::write;
  Operation operation = operation_of(direction, *message, flags, {.kind = kind, .there = *message->rma_iov});
  demand(operation.length == message->rma_iov->len, "both sides of an access must be equally long");
  return post(face, std::move(operation));
}

fi_ops_rma remote_calls{.size = sizeof remote_calls,
                        .read =
                            [](fid_ep* face, void* buffer, std::size_t length, void* descriptor, fi_addr_t peer,
                               std::uint64_t address, std::uint64_t key, void* context) {
                              return post(face, {FI_READ,
                                                 buffer,
                                                 length,
                                                 descriptor,
                                                 peer,
                                                 context,
                                                 FI_COMPLETION,
                                                 {.kind = Packet::Kind::read, .there = {address, length, key}}});
                            },
                        .readmsg = access_remotely<FI_READ>,
                        .writemsg = access_remotely<FI_WRITE>};

// The operands go with the command. Only the result is a buffer.
ssize_t post_atomic(fid_ep* face, const fi_msg_atomic& message, const fi_ioc* compared, const fi_ioc* result,
                    void** result_descriptor, std::uint64_t flags) {
  const std::uint64_t kind = compared ? FI_COMPARE_ATOMIC : result ? FI_FETCH_ATOMIC : 0;
  demand(supports_atomic(message.datatype, message.op, kind), "an atomic must be one that fi_query_atomic allows");
  demand(message.rma_iov_count == 1 && message.rma_iov->count == 1, "an atomic must have one element");
  demand(result || flags & FI_DELIVERY_COMPLETE, "a write may otherwise complete before it lands");
  const std::size_t size = size_of(message.datatype);
  Packet::Head head{.kind = Packet::Kind::atomic,
                    .there = {message.rma_iov->addr, size, message.rma_iov->key},
                    .type = message.datatype,
                    .update = message.op};
  if (message.op != FI_ATOMIC_READ) std::memcpy(&head.operand, message.msg_iov->addr, size);
  if (compared) std::memcpy(&head.compared, compared->addr, size);
  if (!result) return post(face, {FI_WRITE, "", 0, nullptr, message.addr, message.context, FI_COMPLETION, head});
  return post(face, {FI_READ, result->addr, size, result_descriptor ? *result_descriptor : nullptr, message.addr,
                     message.context, FI_COMPLETION, head});
}

fi_ops_atomic atomic_calls{
    .size = sizeof atomic_calls,
    .writemsg = [](fid_ep* face, const fi_msg_atomic* message,
                   std::uint64_t flags) { return post_atomic(face, *message, nullptr, nullptr, nullptr, flags); },
    .readwritemsg = [](fid_ep* face, const fi_msg_atomic* message, fi_ioc* result, void** descriptor, std::size_t,
                       std::uint64_t flags) { return post_atomic(face, *message, nullptr, result, descriptor, flags); },
    .compwritemsg =
        [](fid_ep* face, const fi_msg_atomic* message, const fi_ioc* compared, void**, std::size_t, fi_ioc* result,
           void** descriptor, std::size_t,
           std::uint64_t flags) { return post_atomic(face, *message, compared, result, descriptor, flags); }};

}  // namespace

int open_queue(fid_domain* face, fi_cq_attr* attributes, fid_cq** made, void* context) {
  static fi_ops operations{.size = sizeof operations, .close = close_queue, .control = get_wait_descriptor};
  static fi_ops_cq calls{.size = sizeof calls,
                         .read = read_queue,
                         .readerr = read_failure,
                         .strerror = [](fid_cq*, int, const void*, char*, std::size_t) { return "the peer is gone"; }};
  constexpr std::array entry_sizes{sizeof(fi_cq_entry), sizeof(fi_cq_entry), sizeof(fi_cq_msg_entry),
                                   sizeof(fi_cq_data_entry), sizeof(fi_cq_tagged_entry)};
  auto& domain = behind<Domain>(face);
  const Visit visit(domain);
  const bool waits = attributes->wait_obj != FI_WAIT_NONE;
  demand(!waits || domain.profile.has_wait_descriptor, "a provider without a wait object must not be asked for one");
  ++domain.children;
  *made = &(new Queue{{{FI_CLASS_CQ, context, &operations}, &calls},
                      domain,
                      entry_sizes.at(attributes->format),
                      waits ? eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC) : -1})
               ->face;
  return 0;
}

int try_wait(fid_fabric*, fid** queues, int count) {
  for (int i = 0; i < count; ++i) {
    auto& queue = behind<Queue>(queues[i]);
    const Visit visit(queue.domain);
    demand(queue.descriptor >= 0, "only a queue with a wait object can be waited on");
    eventfd_t rings;
    eventfd_read(queue.descriptor, &rings);
    if (!queue.failures.empty() || std::ranges::any_of(queue.endpoints, &Endpoint::has_work)) return -FI_EAGAIN;
  }
  return 0;
}

int open_endpoint(fid_domain* face, fi_info*, fid_ep** made, void* context) {
  static fi_ops operations{sizeof operations, close_endpoint, bind_endpoint, enable_endpoint};
  static fi_ops_ep options{.size = sizeof options, .getopt = get_option};
  static fi_ops_cm naming{.size = sizeof naming, .getname = name_endpoint};
  auto& domain = behind<Domain>(face);
  const Visit visit(domain);
  if (domain.profile.has_one_context && open_endpoints > 0) return -FI_EBUSY;
  ++open_endpoints;
  ++domain.children;
  const fid_ep tables{.fid = {FI_CLASS_EP, context, &operations},
                      .ops = &options,
                      .cm = &naming,
                      .msg = &message_calls,
                      .rma = &remote_calls,
                      .tagged = &tagged_calls,
                      .atomic = &atomic_calls};
  *made = &(new Endpoint(tables, domain))->face;
  return 0;
}

}  // namespace shim
