// From the hosts that are offered and the flags for mapping, to each host's ranks.
#pragma once

#include "mpiexec/command/options.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

struct JobMap {
  std::vector<int> ranks_of_programs;
  std::vector<Share> shares;  // Of the hosts that get a rank, in the order of their first ranks.
  std::string process_mapping;
  Hosts offered;
};

JobMap map_job(const Options& options, const Hosts& allocated, Topology& local_topology);

}  // namespace weft::tools
