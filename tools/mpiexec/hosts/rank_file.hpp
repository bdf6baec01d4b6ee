// Open MPI's rank file, which gives each rank its host and cores.
#pragma once

#include <map>

#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

struct RankLine {
  Host host;
  std::vector<CoreRange> cores;  // Empty if the line has no slot.
};

// By rank. "+n2" in the file is the third of `hosts`. If `hosts_are_binding`, the file may name no others.
std::map<int, RankLine> read_rank_file(const std::string& path, const Hosts& hosts, bool hosts_are_binding);

}  // namespace weft::tools
