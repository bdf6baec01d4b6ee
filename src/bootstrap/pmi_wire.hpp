// The PMI-1 wire protocol, which Weft's mpiexec, Hydra, Slurm and Flux all serve on the descriptor PMI_FD.
#pragma once

#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

// Null if the environment offers no such descriptor.
std::unique_ptr<Launcher> connect_by_pmi_wire();

}  // namespace weft::bootstrap
