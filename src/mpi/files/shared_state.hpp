// What a file's ranks share besides its bytes: the shared pointer, and the lock of atomic mode. Both lie in rank 0's
// memory, so the file system needs neither locks nor a second file.
#pragma once

#include "mpi/communicators/communicator.hpp"
#include "remote/segment.hpp"

namespace weft::mpi {

class SharedState {
 public:
  // These two are collective.
  SharedState(Communicator& comm, Count pointer);
  void close() { segment_.close(); }

  // Both return where the pointer was.
  Count move_pointer(Count distance);
  Count replace_pointer(Count value);

  // Runs `action` while no other rank writes and, if it is a write, while none reads.
  void run_locked(bool is_write, const std::function<void()>& action);

 private:
  Count update_pointer(const remote::Update& update, Count operand);

  remote::Segment segment_;
};

}  // namespace weft::mpi
