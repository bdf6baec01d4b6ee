// A communicator: who is in it, and what is attached to it.
#pragma once

#include "messaging/peer_list.hpp"
#include "mpi/attributes.hpp"
#include "mpi/communicators/topology.hpp"
#include "mpi/error_handler.hpp"

namespace weft::mpi {

class Communicator final : public HandlerOwner {
 public:
  Communicator(messaging::PeerList members, int rank) : members_(std::move(members)), rank_(rank) {}

  int rank() const { return rank_; }
  int size() const { return members_.size(); }
  bool is_inter() const { return false; }
  const messaging::PeerList& members() const { return members_; }

  Attributes attributes;
  std::shared_ptr<const Topology> topology;

 private:
  messaging::PeerList members_;
  int rank_;
};

}  // namespace weft::mpi
