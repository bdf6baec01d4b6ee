// PMIx, which srun --mpi=pmix, prterun, jsrun and PALS serve, through the system's libpmix.
#pragma once

#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

std::unique_ptr<Launcher> connect_by_pmix();

}  // namespace weft::bootstrap
