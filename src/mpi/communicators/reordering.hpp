// Gives a topology's ranks to a communicator's members so that neighbours share a node.
#pragma once

#include <span>

#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

// Whether a topology of `size` ranks could gain from that. It is the same on all members.
bool can_reorder(Communicator& parent, int size);

// Both return the parent's rank for each of the topology's.
// The grid is cut into equal boxes that are as round as they can be, and each node gets whole boxes.
messaging::PeerList order_for_grid(Communicator& parent, std::span<const int> extents);

struct WeightedEdge {
  int from, to, weight;
};
// Each node is filled with the ranks that are tied most closely to those that it has. The old order stays unless less
// weight then crosses between nodes.
messaging::PeerList order_for_graph(Communicator& parent, std::span<const WeightedEdge> edges);

}  // namespace weft::mpi
