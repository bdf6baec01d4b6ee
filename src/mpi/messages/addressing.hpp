// From a call's ranks and tags to peers and envelopes, and from a matched message back to a status.
#pragma once

#include "messaging/lane.hpp"
#include "mpi/messages/trouble.hpp"

namespace weft::mpi {

static_assert(any_source == messaging::any && any_tag == messaging::any);

[[noreturn]] void fail_rank(const Communicator& comm, const char* role, int rank,
                            ErrorClass error_class = ErrorClass::rank);
[[noreturn]] void fail_tag(int tag);
[[noreturn]] void fail_truncated(const messaging::Receive& receive);

inline bool is_partner(const Communicator& comm, int rank) { return rank >= 0 && rank < comm.partners().size(); }

// A checked send. Its peer is `proc_null` if it goes nowhere.
struct Outgoing {
  Outgoing(const Communicator& comm, const datatype::Buffer& data, int destination, int tag)
      : envelope{comm.context().value, comm.rank(), tag}, data(data) {
    if (is_partner(comm, destination))
      peer = comm.partners()[destination];
    else if (destination != proc_null)
      fail_rank(comm, "destination", destination);
    if (tag < 0) fail_tag(tag);
  }

  // Returns whether the send is complete.
  bool try_now(const Communicator& comm) const {
    if (comm.is_revoked() || (peer != proc_null && !comm.lane().try_send(peer, envelope, data))) return false;
    comm.count_message(peer, data.size);
    return true;
  }

  int peer = proc_null;
  messaging::Envelope envelope;
  datatype::Buffer data;
};

inline messaging::Envelope pattern_for(const Communicator& comm, int source, int tag) {
  if (!is_partner(comm, source) && source != any_source && source != proc_null) fail_rank(comm, "source", source);
  if (tag < 0 && tag != any_tag) fail_tag(tag);
  return {comm.context().value, source, tag};
}

// A receive from `proc_null` is never started, and so is done from the outset.
inline void start_receive(const Communicator& comm, messaging::Receive& receive) {
  if (comm.is_revoked()) [[unlikely]]
    return receive.end_as(messaging::Ending::revoked);
  if (receive.pattern().source() != proc_null) comm.lane().start(receive);
}

// `status` starts out empty.
inline void fill_status(Status& status, const messaging::Receive& receive) {
  if (receive.pattern().source() == proc_null) {
    status.source = proc_null;
  } else if (receive.was_cancelled()) {
    status.cancelled = true;
  } else if (!receive.has_failed()) {
    status.source = receive.envelope().source();
    status.tag = receive.envelope().tag();
    status.bytes = std::min(receive.size, receive.space.size);
  }
}

inline void check(const Communicator& comm, const messaging::Send& send) {
  if (send.has_failed()) fail_unfinished(comm, send.ending(), send.peer);
}

inline void check(const Communicator& comm, const messaging::Receive& receive) {
  if (receive.has_failed()) fail_unfinished(comm, receive);
  if (receive.size > receive.space.size && !receive.was_cancelled()) fail_truncated(receive);
}

// For a diagnosis.
diagnosis::Need need_for(const Communicator& comm, messaging::Envelope pattern);

void define_messages(Process& process);

}  // namespace weft::mpi
