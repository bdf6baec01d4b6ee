#include "mpi/messages/trouble.hpp"

#include "mpi/runtime.hpp"

namespace weft::mpi {

std::optional<Error> obstacle_to_source(const Communicator& comm, int source) {
  const messaging::Membership& membership = comm.membership();
  if (membership.is_revoked()) return membership.error_of_revocation();
  if (source == proc_null) return std::nullopt;
  const std::optional<int> peer = source == any_source ? membership.unacknowledged_partner() : comm.partners()[source];
  return peer && comm.runtime().engine.failures().has(*peer) ? std::optional(membership.error_for(*peer))
                                                             : std::nullopt;
}

[[gnu::noinline]] bool face_trouble(const Communicator& comm, messaging::Send& send) {
  if (comm.is_revoked()) comm.lane().cancel(send, messaging::Ending::revoked);
  return send.is_done();
}

[[gnu::noinline]] bool face_trouble(const Communicator& comm, messaging::Receive& receive, bool may_stay) {
  const int source = receive.pattern().source();
  const std::optional<Error> obstacle = obstacle_to_source(comm, source);
  if (!obstacle) return receive.is_done();
  const bool is_revoked = obstacle->error_class() == ErrorClass::revoked;
  if (source == any_source && may_stay && !is_revoked) return comm.lane().is_unmatched(receive) || receive.is_done();
  comm.lane().cancel(receive, is_revoked ? messaging::Ending::revoked : messaging::Ending::peer_failed);
  return receive.is_done();
}

// A refusal may have overtaken the news of the revocation.
[[gnu::noinline]] void fail_unfinished(const Communicator& comm, messaging::Ending ending, int peer) {
  if (ending == messaging::Ending::peer_failed) throw comm.membership().error_for(peer);
  if (ending == messaging::Ending::peer_finalized)
    fail(ErrorClass::proc_aborted, "the receiver has called MPI_Finalize without receiving the message");
  comm.runtime().recovery.revoke(comm.context());
  throw messaging::Membership::error_of_revocation();
}

[[gnu::noinline]] void fail_unfinished(const Communicator& comm, const messaging::Receive& receive) {
  const int source = receive.pattern().source();
  const std::vector<int> failed = comm.membership().failed();
  fail_unfinished(comm, receive.ending(), source >= 0 ? comm.partners()[source] : failed.empty() ? 0 : failed.back());
}

}  // namespace weft::mpi
