// What a file's ranks share besides its bytes: the shared pointer, and the lock of atomic mode. Both lie in rank 0's
// memory, so the file system needs neither locks nor a second file.
#pragma once

#include "mpi/communicators/communicator.hpp"
#include "remote/window.hpp"

namespace weft::mpi {

class SharedState {
 public:
  // These two are collective.
  SharedState(Communicator& comm, Count pointer);
  void close() { memory_.close(); }

  // Both return where the pointer was.
  Count move_pointer(Count distance);
  Count replace_pointer(Count value);

  // Runs `action` while no other rank writes and, if it is a write, while none reads.
  void run_locked(bool is_write, const std::function<void()>& action);

 private:
  Count update_pointer(const remote::Accumulate& accumulate, Count operand);

  remote::Window memory_;
};

}  // namespace weft::mpi
