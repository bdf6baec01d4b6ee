#include "endpoint.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "atomics.hpp"

namespace shim {
namespace {

using Kind = Packet::Kind;

constexpr char scribble = 0x5a;
// Slingshot's card keeps a few early messages of up to this size. For others it acknowledges only a match.
constexpr std::size_t largest_eager_message = 16 * 1024;
// Soft-RoCE's limit.
constexpr std::size_t longest_completion_queue = 32767;

// Leaves only enough for small allocations.
void use_up_address_space() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t size = pages * getpagesize() + (16 << 20);
  const rlimit limit{size, size};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace

int Endpoint::enable() {
  if (profile.needs_connections && rxm.sends * rxm.peers + receives_for(rxm.peers) > longest_completion_queue)
    return -FI_EINVAL;
  // A bound region is closed under its open operations, just before its endpoint. The card must then lie still.
  link.emplace(
      domain,
      [this](Packet packet) {
        if (!domain.has_operation_without_region) on_packet(std::move(packet));
      },
      [this] {
        if (!domain.has_operation_without_region && profile.has_offload) release_held();
      });
  return 0;
}

Endpoint::~Endpoint() {
  for (const auto& [number, operation] : operations_)
    if (domain.regions.contains(operation.region)) --operation.region->operations;
}

std::size_t Endpoint::receives_for(std::size_t connections) const {
  if (shares_receives_) return rxm.receives ? rxm.receives : 4096;
  return (rxm.receives ? rxm.receives : 128) * connections;
}

// ofi_rxm pins chunks of 1024 buffers when it first needs them: one for sends, and enough for the posted receives.
bool Endpoint::pin_pools(std::size_t connections) {
  constexpr std::size_t chunk = 1024, header = 450;
  while (pools_.size() < 1 + (receives_for(connections) + chunk - 1) / chunk) {
    std::unique_ptr<Charge> pool = Charge::make(chunk * (rxm.buffer + header));
    if (!pool) return false;
    pools_.push_back(std::move(pool));
  }
  return true;
}

std::size_t Endpoint::scratch_size() const {
  return profile.mode & FI_CONTEXT2 ? sizeof(fi_context2) : profile.mode & FI_CONTEXT ? sizeof(fi_context) : 0;
}

void Endpoint::check_state() const {
  demand(link.has_value(), "an endpoint must be enabled before use");
  demand(!domain.has_operation_without_region, "a region must stay open while an operation uses it");
}

void Endpoint::check_limits(const Operation& operation) const {
  const std::size_t inject_size = profile.needs_connections ? rxm.buffer : profile.inject_size;
  const Kind kind = operation.head.kind;
  demand(operation.length <= largest_message, "a message must not exceed max_msg_size");
  demand(!(operation.flags & FI_INJECT) || operation.length <= inject_size, "an injection must fit in inject_size");
  demand(operation.head.tag <= UINT64_MAX >> (64 - profile.tag_bits), "a tag must fit in the tag bits");
  demand(kind == Kind::message || domain.caps & (kind == Kind::atomic ? FI_ATOMIC : FI_RMA),
         "a call must have been asked for in the hints");
  demand(operation.direction == FI_RECV || operation.peer < table->addresses.size(), "a peer must be in the table");
  if (scratch_size() > 0 && operation.flags & FI_COMPLETION)
    demand(operation.context && !contexts_.contains(operation.context), "each open operation needs its own context");
}

Region* Endpoint::check_memory(const Operation& operation) const {
  if (operation.flags & FI_INJECT || operation.length == 0) return nullptr;
  if (!operation.descriptor && !(profile.mr_mode & FI_MR_LOCAL)) return nullptr;
  auto* region = static_cast<Region*>(operation.descriptor);
  demand(domain.regions.contains(region), "a buffer must have the descriptor of an open region");
  demand(region->begin <= operation.bytes() && operation.bytes() + operation.length <= region->end,
         "a region must cover its buffer");
  demand(region->access & operation.direction, "a region must allow the access");
  demand(region->is_enabled, "a region must be bound and enabled");
  return region;
}

bool Endpoint::has_room_for(const Operation& operation) {
  if (operation.direction == FI_RECV) return open_receives_ < most_open_receives;
  const Address& address = table->addresses[operation.peer];
  Peer& peer = peers_[address];
  if (profile.needs_connections && !peer.is_connected) {
    if (!pin_pools(connections_ + 1))
      errno = ENOMEM;
    else if (!std::exchange(peer.is_asked, true))
      link->send(address, {{Kind::connect}});
    return false;
  }
  return open_sends_ < profile.most_open_sends &&
         (operation.head.kind != Kind::message || profile.matches_in_card || peer.unread < most_unread_messages);
}

ssize_t Endpoint::post(Operation wanted) {
  const Visit visit(domain);
  check_state();
  check_limits(wanted);
  wanted.region = check_memory(wanted);
  if (!has_room_for(wanted) || below(8) == 0) return -FI_EAGAIN;

  // Slingshot ignores descriptors, and pins every buffer that is too long to go with its command.
  const bool is_filled = wanted.direction & (FI_RECV | FI_READ);
  if (profile.caching != Caching::every_buffer || (wanted.region && wanted.region->is_on_gpu))
    wanted.pin = wanted.region ? wanted.region->pin : nullptr;
  else if (wanted.length > (is_filled ? 0 : profile.inject_size))
    if (const int error = domain.cache.pin(wanted.buffer, wanted.length, true, wanted.pin)) return error;
  if (wanted.pin) wanted.pin->check_use(wanted.bytes(), wanted.length);

  wanted.head.operation = next_number_++;
  Operation& operation = operations_[wanted.head.operation] = std::move(wanted);
  if (operation.region) ++operation.region->operations;
  if (operation.flags & FI_INJECT) operation.buffer = operation.copy.assign(operation.bytes(), operation.length).data();
  if (scratch_size() > 0 && operation.flags & FI_COMPLETION) {
    contexts_.insert(operation.context);
    std::memset(operation.context, scribble, scratch_size());
  }
  if (operation.direction == FI_RECV) {
    ++open_receives_;
    posted_.push_back(&operation);
    match();
  } else {
    ++open_sends_;
    hold(operation);
  }
  return 0;
}

void Endpoint::hold(Operation& operation) {
  if (!std::exchange(domain.has_sent, true) && ++counters.domains == 1 && std::getenv("SHIM_VERBOSE"))
    std::puts(domain.card.name.c_str());
  peers_[table->addresses[operation.peer]].unread += operation.head.kind == Kind::message;
  held_.insert(held_.end() - (profile.keeps_send_order ? 0 : below(held_.size() + 1)), &operation);
  if (below(2) == 0)
    release_held();
  else if (profile.has_offload)
    link->wake();
}

// A buffer is read only now. Without a card that acknowledges it, a plain send is complete when it has left.
void Endpoint::release_held() {
  for (Operation* operation : std::exchange(held_, {})) {
    Packet packet{operation->head};
    if (operation->direction != FI_READ) packet.payload.assign(operation->bytes(), operation->length);
    const Address to = table->addresses[operation->peer];
    if (packet.head.kind == Kind::message && !profile.has_offload &&
        !(operation->flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE))) {
      packet.head.operation = 0;
      finish(*operation);
    }
    link->send(to, std::move(packet));
  }
}

void Endpoint::finish(Operation& operation) {
  finished_.insert(finished_.begin() + below(finished_.size() + 1), &operation);
  ring();
}

void Endpoint::ring() const {
  if (queue->descriptor >= 0) eventfd_write(queue->descriptor, 1);
}

void Endpoint::on_packet(Packet packet) {
  const Kind kind = packet.head.kind;
  if (kind == Kind::done) return on_done(packet);
  if (kind == Kind::credit) {
    --peers_[packet.head.from].unread;
    return ring();
  }
  if (kind == Kind::message && profile.matches_in_card) {
    if (packet.payload.size() <= largest_eager_message && unexpected_.size() < most_unread_messages)
      acknowledge(packet);
    unexpected_.push_back(std::move(packet));
    return match();
  }
  if (kind == Kind::message && profile.has_offload) acknowledge(packet);
  if ((kind == Kind::read || kind == Kind::write || kind == Kind::atomic) && domain.has_rdma) {
    ++(kind == Kind::atomic ? counters.atomics : counters.card_accesses);
    return serve(packet);
  }
  inbox_.push_back(std::move(packet));
  ring();
}

void Endpoint::on_done(const Packet& packet) {
  Operation& operation = operations_.at(packet.head.operation);
  operation.error = packet.head.error;
  const std::uint64_t allocation = operation.region ? operation.region->allocation : 0;
  if (operation.direction == FI_READ)
    packet.payload.copy(gpus::access(operation.bytes(), operation.length, allocation, true), operation.length);
  finish(operation);
}

void Endpoint::acknowledge(Packet& packet, std::string payload, int error) {
  if (const std::uint64_t operation = std::exchange(packet.head.operation, 0))
    link->send(packet.head.from, {{.kind = Kind::done, .operation = operation, .error = error}, std::move(payload)});
}

void Endpoint::serve(Packet& packet) {
  const Packet::Head& head = packet.head;
  const bool only_reads = head.kind == Kind::read || (head.kind == Kind::atomic && head.update == FI_ATOMIC_READ);
  char* const memory = domain.resolve(head.there, only_reads ? FI_REMOTE_READ : FI_REMOTE_WRITE, &face.fid);
  if (!memory) return acknowledge(packet, {}, FI_EACCES);
  if (head.kind == Kind::read) return acknowledge(packet, {memory, head.there.len});
  if (head.kind == Kind::write) {
    packet.payload.copy(memory, head.there.len);
    return acknowledge(packet);
  }
  demand(reinterpret_cast<std::uintptr_t>(memory) % head.there.len == 0, "an atomic's word must be aligned");
  const std::uint64_t old = apply_atomic(head.type, head.update, memory, head.operand, head.compared);
  acknowledge(packet, {reinterpret_cast<const char*>(&old), sizeof old});
}

// A target that cannot pin its buffers drops the connection, and tells nobody.
void Endpoint::connect(const Packet& packet) {
  Peer& peer = peers_[packet.head.from];
  if (!peer.is_connected && !pin_pools(connections_ + 1)) return;
  connections_ += !std::exchange(peer.is_connected, true);
  demand(connections_ <= rxm.peers, "the completion queue must have room for every peer");
  if (packet.head.kind == Kind::connect) link->send(packet.head.from, {{Kind::accept}});
}

void Endpoint::match() {
  for (auto packet = unexpected_.begin(); packet != unexpected_.end() && !posted_.empty();) {
    const auto found = std::ranges::find_if(posted_, [&](const Operation* receive) {
      return receive->head.is_tagged == packet->head.is_tagged &&
             ((receive->head.tag ^ packet->head.tag) & ~receive->ignored_bits) == 0;
    });
    if (found == posted_.end()) {
      ++packet;
      continue;
    }
    Operation& receive = **found;
    posted_.erase(found);
    receive.received = packet->payload.copy(receive.bytes(), receive.length);
    receive.head.tag = packet->head.tag;
    if (receive.received < packet->payload.size()) receive.error = FI_ETRUNC;
    finish(receive);
    Packet matched = std::move(*packet);
    packet = unexpected_.erase(packet);
    acknowledge(matched);
  }
}

bool Endpoint::is_deaf() const {
  static const std::string file = std::getenv("SHIM_MAY_GO_DEAF") ? "deaf." + std::to_string(getpid()) : "";
  return !file.empty() && access(file.c_str(), F_OK) == 0;
}

bool Endpoint::is_starving() {
  static const std::size_t limit = number_in("SHIM_STARVE_AFTER", SIZE_MAX);
  static const bool is_loud = std::getenv("SHIM_STARVES_LOUDLY");
  if (messages_taken_ < limit) return false;
  static std::once_flag once;
  std::call_once(once, use_up_address_space);
  if (is_loud && queue->failures.empty()) queue->failures.push_back({.err = FI_ENOMEM});
  errno = ENOMEM;
  return true;
}

void Endpoint::progress() {
  check_state();
  if (is_deaf()) return;
  release_held();
  while (!inbox_.empty() && !(inbox_.front().head.kind == Kind::message && is_starving())) {
    Packet packet = std::move(inbox_.front());
    inbox_.pop_front();
    if (packet.head.kind == Kind::connect || packet.head.kind == Kind::accept) {
      connect(packet);
    } else if (packet.head.kind == Kind::message) {
      ++messages_taken_;
      acknowledge(packet);
      link->send(packet.head.from, {{Kind::credit}});
      unexpected_.push_back(std::move(packet));
      match();
    } else {
      ++counters.polled_accesses;
      serve(packet);
    }
  }
}

std::optional<fi_cq_tagged_entry> Endpoint::next_completion() {
  while (!finished_.empty() && below(8) != 0 && !is_deaf()) {
    const Operation operation = std::move(operations_.extract(finished_.front()->head.operation).mapped());
    finished_.pop_front();
    if (operation.flags & FI_COMPLETION && contexts_.erase(operation.context))
      demand(std::string(scratch_size(), scribble) ==
                 std::string_view(static_cast<char*>(operation.context), scratch_size()),
             "a context belongs to the provider until its operation completes");
    if (operation.region) --operation.region->operations;
    --(operation.direction == FI_RECV ? open_receives_ : open_sends_);
    const Kind kind = operation.head.kind;
    const std::uint64_t flags = operation.direction | (kind == Kind::atomic       ? FI_ATOMIC
                                                       : kind != Kind::message    ? FI_RMA
                                                       : operation.head.is_tagged ? FI_TAGGED
                                                                                  : FI_MSG);
    if (operation.error)
      queue->failures.push_back({.op_context = operation.context, .flags = flags, .err = operation.error});
    else if (operation.flags & FI_COMPLETION)
      return fi_cq_tagged_entry{operation.context, flags, operation.received, nullptr, 0, operation.head.tag};
  }
  return std::nullopt;
}

bool Endpoint::has_work() const { return !inbox_.empty() || !finished_.empty(); }

}  // namespace shim
