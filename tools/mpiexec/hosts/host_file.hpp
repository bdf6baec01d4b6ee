// Host files in Hydra's, Open MPI's and PBS's forms, and the lists that -hosts takes.
#pragma once

#include <string_view>

#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

// One entry for each line that names a host.
Hosts read_host_file(const std::string& path);

// Grid Engine's, whose lines are a name, its slots, and more that does not matter here.
Hosts read_grid_engine_file(const std::string& path);

// [USER@]NAME[:SLOTS]
Host parse_host(const std::string& word);

// "node1:2,node2". `flag` is for messages.
Hosts parse_host_list(std::string_view list, std::string_view flag);

}  // namespace weft::tools
