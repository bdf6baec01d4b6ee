// PMIx, which srun --mpi=pmix, prterun, jsrun and PALS serve, through the system's libpmix.
#pragma once

#include "base/shared_library.hpp"
#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

SharedLibrary load_libpmix();
std::unique_ptr<Launcher> connect_by_pmix();

}  // namespace weft::bootstrap
