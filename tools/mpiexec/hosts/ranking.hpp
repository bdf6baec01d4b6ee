// --rank-by: the order in which ranks are numbered, once each has its host and its slot there.
#pragma once

#include <span>

#include "mpiexec/command/options.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

struct Place {
  int host;
  int slot;  // How many ranks were mapped to the host before this one.
};

// Sorts one program's places. `loads` has the number of ranks on each host, which are taken to be like this one.
void sort_into_ranks(std::span<Place> places, const std::vector<int>& loads, const Options& options,
                     Topology& topology);

}  // namespace weft::tools
