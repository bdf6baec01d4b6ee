#include "mpi/messages/send_space.hpp"

#include <cassert>
#include <list>

#include "base/units.hpp"
#include "messaging/job_links.hpp"
#include "mpi/calls.hpp"
#include "mpi/runtime.hpp"
#include "mpi/session.hpp"

namespace weft::mpi {
namespace {

class FlushOperation final : public Operation {
 public:
  explicit FlushOperation(SendSpace& space) : space_(space), count_(space.sends_started()) {}
  bool is_done() const override { return space_.has_delivered(count_); }

 private:
  SendSpace& space_;
  std::uint64_t count_;
};

SendSpace& own_space(Communicator& comm) {
  if (!comm.send_space) comm.send_space = std::make_unique<SendSpace>(comm.runtime().engine);
  return *comm.send_space;
}

}  // namespace

SendSpace& send_space_of(const Communicator& comm) {
  if (comm.send_space && comm.send_space->is_attached()) return *comm.send_space;
  return comm.session && comm.session->send_space.is_attached() ? comm.session->send_space : comm.runtime().send_space;
}

// The messages that wait, oldest first. They are delivered in any order, and nothing tells which. So each send earns
// some looks, in proportion to its cost, and all copies are swept once there is a look for each.
class SendSpace::Copies final : public messaging::Activity, public std::enable_shared_from_this<Copies> {
 public:
  struct Copy {
    Copy(std::uint64_t number, int peer, messaging::Envelope envelope, const datatype::Buffer& data)
        : number(number), bytes(datatype::packed_copy(data)), send(peer, envelope, datatype::Buffer::of_all(bytes)) {}

    std::uint64_t number;
    std::vector<std::byte> bytes;
    messaging::Send send;
    messaging::JobTokens pins;  // of a peer in another job, since the communicator may end first
  };

  void earn_looks_for(Count bytes) { looks_ += 2 + bytes / 64; }
  void earn_looks_for_a_poll() { looks_ += free_looks; }
  bool may_sweep() const { return std::ssize(waiting) <= std::max(looks_, free_looks); }

  void drop_oldest_delivered() {
    for (; !waiting.empty() && waiting.front().send.is_done(); waiting.pop_front())
      used -= std::ssize(waiting.front().bytes);
    assert(waiting.empty() ? used == 0 : used >= 0);
  }

  void sweep() {
    waiting.remove_if([this](const Copy& copy) {
      const bool is_done = copy.send.is_done();
      if (is_done) used -= std::ssize(copy.bytes);
      return is_done;
    });
  }
  void spend_looks() { looks_ = 0; }

  // Returns whether it has swept.
  bool tidy() {
    drop_oldest_delivered();
    if (std::ssize(waiting) > looks_) return false;
    sweep();
    spend_looks();
    return true;
  }

  // While much is held, progress goes on sweeping, since no further send may come. If this returns true, the caller
  // must give this to the engine.
  bool starts_to_sweep_in_progress() {
    if (engines_share_ || !holds_much()) return false;
    engines_share_ = shared_from_this();
    return true;
  }

  Outcome advance() override {
    std::shared_ptr<Copies> last_share;
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock) return Outcome::blocked;
    earn_looks_for_a_poll();
    tidy();
    if (holds_much()) return Outcome::blocked;
    last_share = std::move(engines_share_);
    return Outcome::finished;
  }

  std::mutex mutex;
  std::list<Copy> waiting;
  Count used = 0;
  std::atomic<std::uint64_t> started = 0;
  std::atomic<unsigned> sends = 0;  // while others were waiting; it may wrap

 private:
  static constexpr Count free_looks = 64;

  bool holds_much() const { return used + std::ssize(waiting) * Count{sizeof(Copy)} > MiB; }

  Count looks_ = 0;
  std::shared_ptr<Copies> engines_share_;
};

SendSpace::SendSpace(messaging::Engine& engine) : engine_(engine), copies_(std::make_shared<Copies>()) {}

void SendSpace::attach(void* address, Count size) {
  const std::lock_guard lock(copies_->mutex);
  if (address == automatic_buffer) size = 0;
  require_not_negative(size, "size");
  if (!address && size > 0) fail(ErrorClass::buffer, "the buffer is a null pointer");
  if (is_attached_) fail(ErrorClass::buffer, "a buffer of {} bytes is already attached", size_);
  address_ = address;
  size_ = size;
  is_attached_ = true;
}

void SendSpace::detach(Out<void*> address, Out<Count> size) {
  flush();
  const std::lock_guard lock(copies_->mutex);
  is_attached_ = false;
  address.set(std::exchange(address_, nullptr));
  size.set(std::exchange(size_, 0));
}

void SendSpace::send(const Communicator& comm, int peer, messaging::Envelope envelope, const datatype::Buffer& data) {
  Copies& copies = *copies_;
  std::unique_lock lock(copies.mutex);
  if (!is_attached_) fail(ErrorClass::buffer, "no buffer is attached: call MPI_Buffer_attach first");
  const bool is_automatic = address_ == automatic_buffer;
  if (!copies.waiting.empty()) {
    const bool fits = is_automatic || data.size <= size_ - copies.used;
    lock.unlock();
    // A poll ends a burst of packets.
    if (!fits || ++copies.sends % 32 == 0 || data.size > 16 * KiB) engine_.catch_up();
    lock.lock();
  }
  copies.earn_looks_for(data.size);
  if (is_automatic || data.size <= size_ - copies.used)
    copies.tidy();
  else
    require_room(data.size);
  if (comm.lane().try_send(peer, envelope, data)) return;
  Copies::Copy& copy = copies.waiting.emplace_back(++copies.started, peer, envelope, data);
  if (comm.spans_jobs()) copy.pins = messaging::pins_of(engine_, messaging::PeerList::range(peer, 1));
  copies.used += data.size;
  comm.lane().start(copy.send);
  const bool starts_to_sweep = is_automatic && copies.starts_to_sweep_in_progress();
  lock.unlock();
  if (starts_to_sweep) engine_.add(copies, comm.context());
  engine_.go_on_in_background();
}

// Between two sweeps a full buffer is overdrawn, by less than MPI_BSEND_OVERHEAD for each message in it.
void SendSpace::require_room(Count bytes) {
  Copies& copies = *copies_;
  copies.drop_oldest_delivered();
  if (bytes <= size_ - copies.used || (bytes <= size_ && !copies.may_sweep())) return;
  copies.sweep();
  if (bytes > size_ - copies.used)
    fail(ErrorClass::buffer, "the message has {} bytes but the attached buffer has {} free", bytes,
         std::max<Count>(size_ - copies.used, 0));
  copies.spend_looks();
}

std::uint64_t SendSpace::sends_started() const { return copies_->started; }

bool SendSpace::has_delivered(std::uint64_t count) {
  const std::lock_guard lock(copies_->mutex);
  copies_->drop_oldest_delivered();
  return copies_->waiting.empty() || copies_->waiting.front().number > count;
}

void SendSpace::flush() {
  engine_.wait({}, [this, count = sends_started()] { return has_delivered(count); });
}

void SendSpace::flush(const Communicator& comm) {
  const auto is_on_its_way = [&](const Copies::Copy& copy) {
    return copy.send.envelope.context == comm.context().value && !copy.send.is_done();
  };
  engine_.wait(comm.context(), [&] {
    const std::lock_guard lock(copies_->mutex);
    copies_->earn_looks_for_a_poll();
    return copies_->tidy() && std::ranges::none_of(copies_->waiting, is_on_its_way);
  });
}

namespace call {

void buffer_attach(Process& process, void* address, Count size) { process.runtime().send_space.attach(address, size); }

void buffer_detach(Process& process, Out<void*> address, Out<Count> size) {
  process.runtime().send_space.detach(address, size);
}

void buffer_flush(Process& process) { process.runtime().send_space.flush(); }

void buffer_iflush(Process& process, Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<FlushOperation>(nullptr, false, process.runtime().send_space));
}

void comm_attach_buffer(Process&, Handle<Communicator> comm, void* address, Count size) {
  own_space(*comm).attach(address, size);
}

void comm_detach_buffer(Process&, Handle<Communicator> comm, Out<void*> address, Out<Count> size) {
  own_space(*comm).detach(address, size);
}

void comm_flush_buffer(Process&, Handle<Communicator> comm) { own_space(*comm).flush(); }

void comm_iflush_buffer(Process& process, Handle<Communicator> comm, Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<FlushOperation>(&*comm, false, own_space(*comm)));
}

void session_attach_buffer(Process&, Handle<Session> session, void* address, Count size) {
  session->send_space.attach(address, size);
}

void session_detach_buffer(Process&, Handle<Session> session, Out<void*> address, Out<Count> size) {
  session->send_space.detach(address, size);
}

void session_flush_buffer(Process&, Handle<Session> session) { session->send_space.flush(); }

void session_iflush_buffer(Process& process, Handle<Session> session, Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<FlushOperation>(nullptr, false, session->send_space));
}

}  // namespace call
}  // namespace weft::mpi
