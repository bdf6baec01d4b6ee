#include "transport/ofi/network.hpp"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/random.hpp"
#include "transport/ofi/burst.hpp"
#include "transport/ofi/endpoint.hpp"
#include "transport/ofi/selection.hpp"
#include "transport/ofi/sequencer.hpp"

namespace weft::transport::ofi {
namespace {

// Some cards say ENOMEM of a full queue too, so the system is asked.
void require_spare_memory() {
  constexpr std::size_t largest_pool = 64 << 20;
  void* const room = mmap(nullptr, largest_pool, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) fail_with_errno("get memory for libfabric's buffers");
  munmap(room, largest_pool);
}

constexpr std::size_t frame_size = sizeof(Preamble) + Network::largest_payload + 24;
constexpr std::size_t send_frames = 32;
// Frames are filled in turn. A socket holds what has arrived by itself, so there a few do, and stay in the cache.
constexpr std::size_t card_receive_frames = 32, socket_receive_frames = 4;
constexpr std::size_t largest_inject = 512, largest_stand_in = 16 * 1024;
// Sockets move a transfer fastest in parts that fit the cache. Too many parts would fill the provider's queues.
constexpr std::size_t socket_part = 256 * 1024, largest_part = std::size_t{1} << 30, most_socket_parts = 64;
// Beyond this, the round trip that a push saves is lost in the rest.
constexpr std::size_t largest_push = 4 * socket_part, most_parts_for_a_push = 16;

// Slingshot's tags have 48 bits, and `net` wants the top one clear. The next says that the sender chose the tag.
constexpr std::uint64_t tag_limit = std::uint64_t{1} << 46, pushed = tag_limit;
std::uint64_t tag_after(std::uint64_t tag) { return (tag & pushed) | (tag + 1) % tag_limit; }

// Who is told when an operation is over.
struct Claim {
  int lane;
  void* token;
};

// Anything that is handed to the provider.
struct Operation {
  enum class Type { receive_frame, send_frame, receive_part, send_part, read_part, write_part };

  fi_context2 provider_scratch;  // first, so that its address is the operation's
  Type type;
  std::byte* memory;
  std::size_t length;
  int peer = -1;
  std::vector<Claim> claims;

  // For a part of a transfer, which owns itself.
  std::uint64_t tag = 0;
  MemoryKey there{};
  Operation* stand_in = nullptr;  // a frame that holds the bytes, so that a few need no registration
  std::vector<std::byte> copy;    // of a source that the provider cannot pin
  Owned<fid_mr> region;
  std::list<Operation>::iterator place;
};

struct Peer {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  std::uint32_t next_number = 0;
  int last_burst = 0;
};

class Fabric final : public Network {
 public:
  Fabric(bootstrap::Launcher& launcher, const Placement& placement, std::function<void()> ask_for_poll)
      : launcher_(launcher),
        self_(placement.self()),
        ask_for_poll_(std::move(ask_for_poll)),
        selection_(launcher, placement),
        endpoint_(library_, selection_.info()),
        memory_(new std::byte[(receive_frames_ + send_frames) * frame_size]),
        frames_(receive_frames_ + send_frames) {
    region_ = endpoint_.register_memory(memory_.get(), frames_.size() * frame_size,
                                        FI_SEND | FI_RECV | (endpoint_.has_rdma() ? FI_READ | FI_WRITE : 0));
    for (std::size_t i = 0; i < frames_.size(); ++i) {
      const bool receives = i < receive_frames_;
      frames_[i].type = receives ? Operation::Type::receive_frame : Operation::Type::send_frame;
      frames_[i].memory = memory_.get() + i * frame_size;
      receives ? submit(frames_[i]) : spare_frames_.push_back(&frames_[i]);
    }
    selection_.finish_setup();
    launcher.put("endpoint", endpoint_.address());
    launcher.fence();
  }

  ~Fabric() override {
    if (endpoint_.binds_memory()) {
      for (Operation& part : parts_) part.region.reset();
      region_.reset();
      exposed_.clear();
    }
    endpoint_.close();
  }

  bool try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                const std::function<void(std::byte*)>& fill, void* token) override {
    const std::lock_guard lock(lock_);
    Peer& to = peers_[peer];
    if (to.address == FI_ADDR_NOTAVAIL && is_winding_down_) return false;
    const fi_addr_t address = address_of(peer, to);
    const std::size_t size = Preamble::padded_size(length);
    const auto write = [&](std::byte* memory) { fill(start_packet(memory, to, lane, kind, header, length)); };

    // Asked first, or the time that it takes to send a full frame would pass for the end of the burst.
    const bool is_held = is_over_sockets_ && burst_.will_go_on(to.last_burst) && 2 * size <= frame_size;
    if (batch_ && (batch_->peer != peer || batch_->length + size > frame_size)) send_batch();
    if (!batch_ && !is_held && !token && size <= std::min(endpoint_.inject_size(), largest_inject)) {
      alignas(Preamble) std::array<std::byte, largest_inject> small;
      write(small.data());
      if (!was_accepted(fi_inject(endpoint_.get(), small.data(), size, address), peer)) return false;
    } else {
      const bool is_first = !batch_;
      if (is_first && spare_frames_.empty()) return false;
      if (is_first && is_held) ask_for_poll_();
      if (is_first) start_batch(peer);
      write(batch_->memory + batch_->length);
      batch_->length += size;
      if (token) batch_->claims.push_back({lane, token});
      if (!is_held && !is_first) send_batch();
      if (!is_held && is_first && !try_send_alone()) return false;
    }
    count_sent(to);
    if (is_over_sockets_) burst_.note_sent();
    return true;
  }

  std::optional<std::uint64_t> receive_transfer(int peer, int lane, std::byte* first, std::int64_t length,
                                                void* token) override {
    const std::lock_guard lock(lock_);
    // Parts that crowded out the frames, or that were sent to before they had a place, could wait for each other.
    // A quarter of the places are left to pushes.
    const std::size_t new_parts = (length - 1) / part_size_for(length) + 1, places = endpoint_.most_open_receives();
    if (receive_frames_ + parts_.size() + new_parts > places - (is_over_sockets_ ? places / 4 : 0)) return std::nullopt;
    const std::uint64_t ticket = next_tag_;
    next_tag_ = start_parts(Operation::Type::receive_part, peer, lane, first, length, ticket, token);
    return ticket;
  }

  void send_transfer(int peer, int lane, const std::byte* first, std::int64_t length, std::uint64_t ticket,
                     void* token) override {
    const std::lock_guard lock(lock_);
    start_parts(Operation::Type::send_part, peer, lane, const_cast<std::byte*>(first), length, ticket, token);
  }

  bool try_push(int peer, int lane, Kind kind, const Header& header, const std::byte* first, std::int64_t length,
                void* token) override {
    alignas(Preamble) std::array<std::byte, sizeof(Preamble) + sizeof(Push)> packet;
    if (!is_over_sockets_ || length > std::int64_t{largest_push} || packet.size() > endpoint_.inject_size() ||
        endpoint_.largest_message() < socket_part)
      return false;
    const std::lock_guard lock(lock_);
    if (batch_) send_batch();
    // The bytes must not pass a packet that the announcement would wait for.
    const auto is_packet = [](const Operation* operation) { return operation->type == Operation::Type::send_frame; };
    if (parts_.size() >= most_parts_for_a_push || std::ranges::any_of(unposted_, is_packet)) return false;
    Peer& to = peers_[peer];
    // Each sender has a range of tags, and each job's ranges start at a random place.
    constexpr int count_bits = 22;
    const Push push{
        pushed | (key_ + (std::uint64_t(self_) << count_bits) + parts_pushed_ % (1 << count_bits)) % tag_limit, length};
    std::memcpy(start_packet(packet.data(), to, lane, kind, header, sizeof push), &push, sizeof push);
    if (!was_accepted(fi_inject(endpoint_.get(), packet.data(), packet.size(), address_of(peer, to)), peer))
      return false;
    count_sent(to);
    start_parts(Operation::Type::send_part, peer, lane, const_cast<std::byte*>(first), length, push.ticket, token);
    parts_pushed_ += largest_push / socket_part;
    return true;
  }

  void receive_push(int peer, int lane, std::byte* first, Push push, void* token) override {
    const std::lock_guard lock(lock_);
    start_parts(Operation::Type::receive_part, peer, lane, first, push.length, push.ticket, token);
  }

  std::optional<MemoryKey> expose(std::uint64_t name, std::byte* first, std::int64_t size) override try {
    if (is_over_sockets_ || !endpoint_.has_rdma() || size == 0) return std::nullopt;
    const std::lock_guard lock(lock_);
    // EFA carries out a large put by reading into the window, which it may do only with FI_RECV.
    Owned<fid_mr> region = endpoint_.register_memory(first, size, FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE);
    const std::uint64_t key = fi_mr_key(region.get());
    if (key == FI_KEY_NOTAVAIL) return std::nullopt;
    exposed_[name] = std::move(region);
    return MemoryKey{key, endpoint_.takes_virtual_addresses() ? reinterpret_cast<std::uintptr_t>(first) : 0};
  } catch (const Error&) {
    return std::nullopt;
  }

  void conceal(std::uint64_t name) override {
    const std::lock_guard lock(lock_);
    exposed_.erase(name);
  }

  void access_directly(const DirectAccess& access, int lane, void* token) override {
    const std::lock_guard lock(lock_);
    const bool reads = access.direction == DirectAccess::Direction::read;
    start_parts(reads ? Operation::Type::read_part : Operation::Type::write_part, access.peer, lane, access.here,
                access.length, 0, token, access.there);
  }

  bool poll(int lane) override {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) return false;
    burst_.end();
    if (batch_) send_batch();
    if (!sequencer_.queue(lane).empty()) return true;
    // Putting frames back is left until now, so that it does not delay the answer to their packets.
    std::erase_if(unposted_, [this](Operation* operation) { return try_post(*operation); });
    std::array<fi_cq_msg_entry, 16> entries;
    const ssize_t count = fi_cq_read(endpoint_.completions(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) on_failure();
    if (count < 0 && count != -FI_EAVAIL && count != -FI_EAGAIN) library_.check(count, "read its completions");
    for (ssize_t i = 0; i < count; ++i)
      on_completion(*static_cast<Operation*>(entries[i].op_context), entries[i].len, lane);
    return !sequencer_.queue(lane).empty();
  }

  std::optional<Packet> next_packet(int lane) override {
    const std::lock_guard lock(lock_);
    Delivery& current = current_[lane];
    if (current.frame) unposted_.push_back(static_cast<Operation*>(std::exchange(current.frame, nullptr)));
    if (sequencer_.queue(lane).empty()) return std::nullopt;
    current = std::move(sequencer_.queue(lane).front());
    sequencer_.queue(lane).pop_front();
    return current.packet;
  }

  bool is_busy() const override { return underway_ > 0; }
  PacketCounts count_packets() override {
    const std::lock_guard lock(lock_);
    return {packets_sent_, sequencer_.packets_received()};
  }
  void wind_down() override { is_winding_down_ = true; }

 private:
  fi_addr_t address_of(int peer, Peer& record) {
    if (record.address == FI_ADDR_NOTAVAIL) record.address = endpoint_.insert(launcher_.get(peer, "endpoint"));
    return record.address;
  }

  // Returns where the payload goes.
  std::byte* start_packet(std::byte* memory, const Peer& to, int lane, Kind kind, const Header& header,
                          std::size_t length) const {
    std::memset(memory + Preamble::padded_size(length) - 8, 0, 8);
    new (memory) Preamble{key_, self_, to.next_number, static_cast<std::uint32_t>(lane), kind, length, header};
    return memory + sizeof(Preamble);
  }

  void count_sent(Peer& to) {
    to.next_number = (to.next_number + 1) % Preamble::number_limit;
    ++packets_sent_;
  }

  void start_batch(int peer) {
    batch_ = spare_frames_.back();
    spare_frames_.pop_back();
    batch_->length = 0;
    batch_->peer = peer;
    batch_->claims.clear();
    ++underway_;
  }

  void send_batch() { submit(*std::exchange(batch_, nullptr)); }

  // A packet that the provider refuses stays with its sender, so that a peer that is not reading cannot hold every
  // frame.
  bool try_send_alone() {
    Operation& frame = *std::exchange(batch_, nullptr);
    if (try_post(frame)) return true;
    spare_frames_.push_back(&frame);
    --underway_;
    return false;
  }

  std::size_t part_size_for(std::size_t length) const {
    return std::min({largest_part, endpoint_.largest_message(),
                     is_over_sockets_ ? std::max(socket_part, length / most_socket_parts) : SIZE_MAX});
  }

  // Returns the tag after the last one used.
  std::uint64_t start_parts(Operation::Type type, int peer, int lane, std::byte* first, std::size_t length,
                            std::uint64_t tag, void* token, MemoryKey there = {}) {
    const std::size_t part_size = part_size_for(length);
    for (std::size_t position = 0; position < length; position += part_size, tag = tag_after(tag)) {
      Operation& part = parts_.emplace_front(
          Operation{{}, type, first + position, std::min(part_size, length - position), peer, {{lane, token}}, tag});
      part.place = parts_.begin();
      part.there = {there.key, there.address + position};
      prepare_memory(part);
      ++underway_;
      submit(part);
    }
    return tag;
  }

  void prepare_memory(Operation& part) {
    using enum Operation::Type;
    const bool is_direct = part.type == read_part || part.type == write_part;
    if (is_direct && part.length <= largest_stand_in && spare_frames_.size() > send_frames / 4) {
      part.stand_in = spare_frames_.back();
      spare_frames_.pop_back();
      if (part.type == write_part) std::memcpy(part.stand_in->memory, part.memory, part.length);
      return;
    }
    const std::uint64_t access =
        is_direct ? (part.type == read_part ? FI_READ : FI_WRITE) : (part.type == send_part ? FI_SEND : FI_RECV);
    try {
      part.region = endpoint_.register_memory(part.memory, part.length, access);
    } catch (const Error&) {
      if (!replace_by_copy(part)) throw;
    }
  }

  // Several providers pin a source for writing too, and so cannot send from constant or read-only mapped memory.
  bool replace_by_copy(Operation& part) {
    const bool is_source = part.type == Operation::Type::send_part || part.type == Operation::Type::write_part;
    if (!is_source || part.stand_in || !part.copy.empty()) return false;
    part.copy.assign(part.memory, part.memory + part.length);
    part.memory = part.copy.data();
    prepare_memory(part);
    return true;
  }

  ssize_t post_direct(Operation& part) {
    const iovec here{part.stand_in ? part.stand_in->memory : part.memory, part.length};
    void* descriptor = descriptor_of(part.stand_in ? region_ : part.region);
    const fi_rma_iov there{part.there.address, part.length, part.there.key};
    const fi_msg_rma message{&here, &descriptor, 1, address_of(part.peer, peers_[part.peer]), &there, 1, &part};
    return part.type == Operation::Type::read_part
               ? fi_readmsg(endpoint_.get(), &message, FI_COMPLETION)
               : fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  }

  void submit(Operation& operation) {
    if (!try_post(operation)) unposted_.push_back(&operation);
  }

  bool try_post(Operation& operation) {
    fid_ep* const endpoint = endpoint_.get();
    if (operation.type == Operation::Type::receive_frame)
      return was_accepted(
          fi_recv(endpoint, operation.memory, frame_size, descriptor_of(region_), FI_ADDR_UNSPEC, &operation), -1);
    if (operation.type == Operation::Type::send_frame)
      return was_accepted(fi_send(endpoint, operation.memory, operation.length, descriptor_of(region_),
                                  peers_[operation.peer].address, &operation),
                          operation.peer);
    const ssize_t result = post_part(operation);
    if (result == -FI_EFAULT && replace_by_copy(operation)) return try_post(operation);
    return was_accepted(result, operation.peer);
  }

  ssize_t post_part(Operation& part) {
    if (part.type == Operation::Type::read_part || part.type == Operation::Type::write_part) return post_direct(part);
    void* const descriptor = descriptor_of(part.region);
    if (part.type == Operation::Type::receive_part)
      return fi_trecv(endpoint_.get(), part.memory, part.length, descriptor, FI_ADDR_UNSPEC, part.tag, 0, &part);
    return fi_tsend(endpoint_.get(), part.memory, part.length, descriptor, address_of(part.peer, peers_[part.peer]),
                    part.tag, &part);
  }

  bool was_accepted(ssize_t result, int peer) {
    if (result < 0 && result != -FI_EAGAIN) report(peer, library_.describe(result));
    // A provider that cannot grow its pools asks for another try, for ever.
    refusals_for_memory_ = result == -FI_EAGAIN && std::exchange(errno, 0) == ENOMEM ? refusals_for_memory_ + 1 : 0;
    if (refusals_for_memory_ % 128 == 127) require_spare_memory();
    return result == 0;
  }

  void report(int peer, const std::string& cause) const {
    if (is_winding_down_) return;
    // If the peer has died, the launcher is about to say how, and that is the better message.
    sleep(1);
    fail(ErrorClass::other, "lost the connection to {} over {}: {}", peer < 0 ? "a peer" : text("rank {}", peer),
         endpoint_.provider(), cause);
  }

  void on_failure() {
    fi_cq_err_entry failure{};
    if (fi_cq_readerr(endpoint_.completions(), &failure, 0) != 1) return;
    auto* operation = static_cast<Operation*>(failure.op_context);
    // No rank sends more than a frame holds, so that was a stranger.
    if (operation && operation->type == Operation::Type::receive_frame && failure.err == FI_ETRUNC)
      return unposted_.push_back(operation);
    std::string cause = library_.describe(failure.err);
    std::array<char, 256> room{};
    // Slingshot calls nearly every failure an I/O error.
    if (const char* detail = failure.err != FI_EIO ? nullptr
                                                   : fi_cq_strerror(endpoint_.completions(), failure.prov_errno,
                                                                    failure.err_data, room.data(), room.size()))
      cause += text(" ({})", detail);
    report(operation ? operation->peer : -1, cause);
  }

  void on_completion(Operation& operation, std::size_t length, int polling_lane) {
    if (operation.type == Operation::Type::receive_frame) {
      if (!sequencer_.unpack(&operation, operation.memory, length, polling_lane)) unposted_.push_back(&operation);
      return;
    }
    if (operation.stand_in) {
      if (operation.type == Operation::Type::read_part)
        std::memcpy(operation.memory, operation.stand_in->memory, operation.length);
      spare_frames_.push_back(operation.stand_in);
    }
    const bool is_frame = operation.type == Operation::Type::send_frame;
    for (const auto& [lane, token] : operation.claims) {
      const Header notice{reinterpret_cast<std::uintptr_t>(token), is_frame ? 1 : operation.length};
      sequencer_.queue(lane).push_back({{operation.peer, released, notice}});
    }
    --underway_;
    if (is_frame)
      spare_frames_.push_back(&operation);
    else
      parts_.erase(operation.place);
  }

  bootstrap::Launcher& launcher_;
  const int self_;
  const std::function<void()> ask_for_poll_;
  Selection selection_;
  const std::uint64_t key_ = selection_.job_key();
  const Library& library_ = selection_.library();
  Endpoint endpoint_;
  const bool is_over_sockets_ = uses_ip(endpoint_.provider());
  const std::size_t receive_frames_ = is_over_sockets_ ? socket_receive_frames : card_receive_frames;
  const std::unique_ptr<std::byte[]> memory_;
  Owned<fid_mr> region_;
  std::unordered_map<std::uint64_t, Owned<fid_mr>> exposed_;

  Lock lock_{true};
  std::vector<Operation> frames_;
  std::list<Operation> parts_;
  std::vector<Operation*> spare_frames_, unposted_;
  std::unordered_map<int, Peer> peers_;  // only those that this rank has talked with
  Burst burst_;
  Operation* batch_ = nullptr;  // the frame that is being filled
  Sequencer sequencer_{key_};
  std::array<Delivery, lane_count> current_;
  std::uint64_t packets_sent_ = 0, parts_pushed_ = 0, next_tag_ = random_number() % tag_limit;
  std::atomic<int> underway_ = 0;
  std::atomic<bool> is_winding_down_ = false;
  unsigned refusals_for_memory_ = 0;  // in a row
};

}  // namespace

std::unique_ptr<Network> Network::open(bootstrap::Launcher& launcher, const Placement& placement,
                                       std::function<void()> ask_for_poll) {
  return std::make_unique<Fabric>(launcher, placement, std::move(ask_for_poll));
}

}  // namespace weft::transport::ofi
