// The C functions whose callbacks have another interface in Fortran. Those of reductions and error handlers have not.
#pragma once

#include "abi/fortran/arguments.hpp"

namespace weft::fortran {

int grequest_start(Procedure query, Procedure free, Procedure cancel, MPI_Aint& extra_state, MPI_Request* request);

int register_datarep(const char* name, Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state);
int register_datarep_c(const char* name, Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state);

}  // namespace weft::fortran
