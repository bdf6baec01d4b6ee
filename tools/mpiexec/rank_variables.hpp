// The variables by which a script learns, before MPI_Init, which rank it is. Each launcher has its own names for them.
#pragma once

#include "common/environment.hpp"

namespace weft::tools {

void set_rank_variables(Environment& environment, int rank, int size, int local_rank, int local_size);
// For another launcher's ranks, which would keep those that it does not set itself.
void unset_rank_variables(Environment& environment);

}  // namespace weft::tools
