// The PMI-1 wire protocol, which Weft's mpiexec, Hydra, Slurm and Flux all serve.
#pragma once

#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

// On the descriptor PMI_FD or, as with Hydra's -pmi-port, at the address PMI_PORT.
bool is_pmi_wire_offered();
std::unique_ptr<Launcher> connect_by_pmi_wire();

}  // namespace weft::bootstrap
