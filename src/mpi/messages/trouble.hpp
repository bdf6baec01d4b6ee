// What becomes of messages on a communicator that is revoked, or has lost a member. Their waits ask, so that other
// communicators pay nothing.
#pragma once

#include "messaging/message.hpp"
#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

// Why no message from that rank may ever come, if that is so.
std::optional<Error> obstacle_to_source(const Communicator& comm, int source);

// These end the operation if it cannot go on, and return whether a wait for it is over. A receive from any source that
// `may_stay` is left posted, since another rank may yet send to it.
bool face_trouble(const Communicator& comm, messaging::Send& send);
bool face_trouble(const Communicator& comm, messaging::Receive& receive, bool may_stay = false);

inline bool is_over(const Communicator& comm, auto& operation) {
  return operation.is_done() || (comm.is_troubled() && face_trouble(comm, operation));
}

[[noreturn]] void fail_unfinished(const Communicator& comm, messaging::Ending ending, int peer);
[[noreturn]] void fail_unfinished(const Communicator& comm, const messaging::Receive& receive);

}  // namespace weft::mpi
