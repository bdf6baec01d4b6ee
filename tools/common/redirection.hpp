#pragma once

#include "common/environment.hpp"
#include "common/executable.hpp"

namespace weft::tools {

// Sets the loader's variables so that `executable`, and whatever it starts, loads Weft in place of its own MPI.
void redirect_to_weft(const Executable& executable, Environment& environment);

}  // namespace weft::tools
