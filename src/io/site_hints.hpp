// The hints that job scripts give for a program's files, in the ways of ROMIO and of Cray MPICH.
#pragma once

#include <string_view>

#include "io/hints.hpp"

namespace weft::io {

// From the file that ROMIO_HINTS names, whose lines are a key and a value. The program's own hints overrule these.
Hints default_hints();
// From MPICH_MPIIO_HINTS, as in "*.h5:cb_nodes=4:romio_cb_write=enable,other:cb_nodes=1". These overrule the program's.
Hints with_overrides(Hints hints, std::string_view path);

}  // namespace weft::io
