// What every kind of topology has: a rank's neighbours, in the order that the neighbourhood collectives use.
#pragma once

#include <vector>

#include "messaging/peer_list.hpp"
#include "mpi/process.hpp"

namespace weft::mpi {

struct Topology {
  explicit Topology(TopologyKind kind) : kind(kind) {}
  virtual ~Topology() = default;

  const TopologyKind kind;
  // A Cartesian topology lists the lower and then the upper neighbour of each dimension, with `proc_null` for none.
  std::vector<int> sources, destinations;
};

// Fails unless `comm` has a topology of this kind.
const Topology& topology_of(const Communicator& comm, TopologyKind kind);

// Fails if `comm` is an intercommunicator, which can have no topology.
Communicator& topology_parent(Handle<Communicator> comm);

// This process's rank in a topology that has these ranks of the parent, or `undefined`.
int rank_in_topology(const Communicator& parent, const messaging::PeerList& ranks);

// Returns `rank`, the value of the argument called `name`, if a topology of `size` nodes has it.
int checked_node(int rank, int size, const char* name);

// Collective over `parent`: makes a communicator of these of its ranks, with the topology.
Handle<Communicator> publish_with_topology(Process& process, Communicator& parent, const messaging::PeerList& ranks,
                                           std::shared_ptr<const Topology> topology, const Info* hints = nullptr);

}  // namespace weft::mpi
