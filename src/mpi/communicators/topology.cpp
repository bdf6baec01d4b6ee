#include "mpi/communicators/topology.hpp"

#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"

namespace weft::mpi {
namespace {

TopologyKind kind_of(const Communicator& comm) { return comm.topology ? comm.topology->kind : TopologyKind::undefined; }

const char* name_of(TopologyKind kind) {
  switch (kind) {
    case TopologyKind::cart: return "a Cartesian topology";
    case TopologyKind::graph: return "a graph topology";
    case TopologyKind::dist_graph: return "a distributed graph topology";
    case TopologyKind::undefined: break;
  }
  return "no topology";
}

}  // namespace

const Topology& topology_of(const Communicator& comm, TopologyKind kind) {
  if (kind_of(comm) != kind)
    fail(ErrorClass::topology, "the communicator has {} but needs {}", name_of(kind_of(comm)), name_of(kind));
  return *comm.topology;
}

Communicator& topology_parent(Handle<Communicator> comm) {
  if (comm->is_inter()) fail(ErrorClass::comm, "an intercommunicator cannot have a topology");
  return *comm;
}

int rank_in_topology(const Communicator& parent, const messaging::PeerList& ranks) {
  for (int rank = 0; rank < ranks.size(); ++rank)
    if (ranks[rank] == parent.rank()) return rank;
  return undefined;
}

int checked_node(int rank, int size, const char* name) {
  if (rank < 0 || rank >= size) fail(ErrorClass::rank, "{} is {} but the topology has {} ranks", name, rank, size);
  return rank;
}

Handle<Communicator> publish_with_topology(Process& process, Communicator& parent, const messaging::PeerList& ranks,
                                           std::shared_ptr<const Topology> topology, const Info* hints) {
  const auto comm = create(parent, parent.members().at(ranks));
  if (comm) comm->topology = std::move(topology);
  if (comm) comm->add_hints(hints);
  return process.publish(comm);
}

namespace call {

void topo_test(Process&, Handle<Communicator> comm, Out<TopologyKind> kind) { kind.set(kind_of(*comm)); }

}  // namespace call
}  // namespace weft::mpi
