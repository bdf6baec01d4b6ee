// The commands by which build systems and job scripts ask MPICH and Open MPI about themselves.
#pragma once

#include "common/words.hpp"

namespace weft::tools {

void act_as_mpichversion(const Words& flags);
void act_as_ompi_info(const Words& flags);

}  // namespace weft::tools
