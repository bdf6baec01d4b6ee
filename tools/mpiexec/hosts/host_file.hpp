// Host files in Hydra's, Open MPI's and PBS's forms, and the lists that -hosts takes.
#pragma once

#include <string_view>

#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

// One entry for each line that names a host.
Hosts read_host_file(const std::string& path);

// "node1:2,node2". `flag` is for messages.
Hosts parse_host_list(std::string_view list, std::string_view flag);

}  // namespace weft::tools
