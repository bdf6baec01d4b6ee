// What every kind of topology has: a rank's neighbours, in the order that the neighbourhood collectives use.
#pragma once

#include <vector>

#include "mpi/constants.hpp"

namespace weft::mpi {

struct Topology {
  explicit Topology(TopologyKind kind) : kind(kind) {}
  virtual ~Topology() = default;

  const TopologyKind kind;
  // A Cartesian topology lists the lower and then the upper neighbour of each dimension, with `proc_null` for none.
  std::vector<int> sources, destinations;
};

}  // namespace weft::mpi
