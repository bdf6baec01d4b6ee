// Groups.
#pragma once

#include "messaging/job_links.hpp"
#include "mpi/process.hpp"

namespace weft::mpi {

class Group final : public Object {
 public:
  // `rank` is this process's, or `undefined`.
  Group(messaging::PeerList members, int rank, std::shared_ptr<Session> session, messaging::JobTokens pins = {})
      : members(std::move(members)), rank(rank), session(std::move(session)), pins_(std::move(pins)) {}

  const messaging::PeerList members;
  const int rank;
  const std::shared_ptr<Session> session;  // null in the World model

 private:
  const messaging::JobTokens pins_;  // of the members in other jobs
};

Handle<Group> publish_group(Process& process, messaging::PeerList members, int rank, std::shared_ptr<Session> session);

void check_rank(const messaging::PeerList& members, Count rank);

// `ident`, `similar` or `unequal`.
Comparison compare(const messaging::PeerList& first, const messaging::PeerList& second);

void define_groups(Process& process);

}  // namespace weft::mpi
