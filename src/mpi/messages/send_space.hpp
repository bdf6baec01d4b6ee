// Buffered sends.
#pragma once

#include <list>

#include "messaging/engine.hpp"
#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

// What the user has attached for buffered sends. Its size limits the bytes that may wait, but the copies themselves
// are on the heap, and a small message that can leave at once needs none.
class SendSpace {
 public:
  explicit SendSpace(messaging::Engine& engine) : engine_(engine) {}

  bool is_attached() const { return is_attached_; }
  void attach(void* address, Count size);
  void detach(Out<void*> address, Out<Count> size);

  void send(const Communicator& comm, int peer, messaging::Envelope envelope, const datatype::Buffer& data);

  std::uint64_t sends_started() const { return sends_started_; }
  // Whether the first `count` sends have all left.
  bool has_delivered(std::uint64_t count);
  void flush();

 private:
  struct Waiting {
    Waiting(std::uint64_t number, int peer, messaging::Envelope envelope, const datatype::Buffer& data)
        : number(number), copy(datatype::packed_copy(data)), send(peer, envelope, datatype::Buffer::of_all(copy)) {}

    std::uint64_t number;
    std::vector<std::byte> copy;
    messaging::Send send;
  };

  void drop_delivered(bool looks_at_all);

  messaging::Engine& engine_;
  std::mutex mutex_;
  std::atomic<bool> is_attached_ = false;
  void* address_ = nullptr;
  Count size_ = 0, used_ = 0;
  std::atomic<std::uint64_t> sends_started_ = 0;
  std::list<Waiting> waiting_;
};

// The communicator's own if it has one attached, or else its session's, or else the process's.
SendSpace& send_space_of(const Communicator& comm);

}  // namespace weft::mpi
