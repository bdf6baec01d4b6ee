// The PMI-2 calls of a system's library. On Crays that library is the only way to the other ranks: aprun, PALS and
// srun --mpi=cray_shasta serve no protocol.
#pragma once

#include "base/shared_library.hpp"
#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

SharedLibrary load_libpmi2();
std::unique_ptr<Launcher> connect_by_pmi2();

}  // namespace weft::bootstrap
