// Flags that change the size of Fortran's default types. The library has one size for each, fixed by the ABI.
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

// Stops if the command changes INTEGER, which every MPI procedure takes. A changed REAL is valid with the right
// datatypes, so that earns a warning, and only for a source that names one of the default ones.
void check_default_kinds(const Words& command);

}  // namespace weft::tools
