// Flags under which Fortran disagrees with the library: on the sizes of the default types, which the ABI fixes, or on
// how a callback takes its arguments.
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

// Stops if the command changes INTEGER, which every MPI procedure takes. A changed REAL is valid with the right
// datatypes, so that earns a warning, and only for a source that names one of the default ones.
void check_fortran_flags(const Words& command);

}  // namespace weft::tools
