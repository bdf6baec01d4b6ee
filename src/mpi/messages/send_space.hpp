// Buffered sends.
#pragma once

#include "messaging/engine.hpp"
#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

// What the user has attached for buffered sends. Its size limits the bytes that may wait, but the copies themselves
// are on the heap, and a small message that can leave at once needs none.
class SendSpace {
 public:
  explicit SendSpace(messaging::Engine& engine);

  bool is_attached() const { return is_attached_; }
  void attach(void* address, Count size);
  void detach(Out<void*> address, Out<Count> size);

  void send(const Communicator& comm, int peer, messaging::Envelope envelope, const datatype::Buffer& data);

  std::uint64_t sends_started() const;
  // Whether the first `count` sends have all left.
  bool has_delivered(std::uint64_t count);
  void flush();
  // Waits only for the sends on one communicator.
  void flush(const Communicator& comm);

 private:
  class Copies;

  void require_room(Count bytes);

  messaging::Engine& engine_;
  const std::shared_ptr<Copies> copies_;  // whose mutex guards the rest
  std::atomic<bool> is_attached_ = false;
  void* address_ = nullptr;
  Count size_ = 0;
};

// The communicator's own if it has one attached, or else its session's, or else the process's.
SendSpace& send_space_of(const Communicator& comm);

}  // namespace weft::mpi
