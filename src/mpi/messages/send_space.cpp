#include "mpi/messages/send_space.hpp"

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

void SendSpace::attach(void* address, Count size) {
  const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
  is_attached_ = false;
  address.set(std::exchange(address_, nullptr));
  size.set(std::exchange(size_, 0));
}

void SendSpace::send(const Communicator& comm, int peer, messaging::Envelope envelope, const datatype::Buffer& data) {
  const std::lock_guard lock(mutex_);
  if (!is_attached_) fail(ErrorClass::buffer, "no buffer is attached: call MPI_Buffer_attach first");
  const auto fits = [&] { return address_ == automatic_buffer || data.size <= size_ - used_; };
  if (!waiting_.empty()) fits() ? engine_.poll(comm.context()) : engine_.catch_up();
  drop_delivered(!fits());
  if (!fits())
    fail(ErrorClass::buffer, "the message has {} bytes but the attached buffer has {} free", data.size, size_ - used_);
  if (comm.lane().try_send(peer, envelope, data)) return;
  Waiting& waiting = waiting_.emplace_back(++sends_started_, peer, envelope, data);
  used_ += data.size;
  comm.lane().start(waiting.send);
}

void SendSpace::drop_delivered(bool looks_at_all) {
  for (auto next = waiting_.begin(); next != waiting_.end() && (looks_at_all || next->send.is_done());) {
    if (!next->send.is_done()) {
      ++next;
      continue;
    }
    used_ -= std::ssize(next->copy);
    next = waiting_.erase(next);
  }
}

bool SendSpace::has_delivered(std::uint64_t count) {
  const std::lock_guard lock(mutex_);
  drop_delivered(false);
  return waiting_.empty() || waiting_.front().number > count;
}

void SendSpace::flush() {
  engine_.wait({}, [this, count = sends_started()] { return has_delivered(count); });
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
