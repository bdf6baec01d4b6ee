// Fortran's special addresses, such as MPI_IN_PLACE, are variables. These functions exchange them for C's values, and
// return any other address as it is.
#pragma once

#include <mpi.h>

namespace weft::fortran {

void* buffer(void* address);
void* attached_buffer(void* address);
MPI_Status* statuses(MPI_Status* address);
int* error_codes(int* address);
int* weights(int* address);

// Whether it is MPI_ARGV_NULL or MPI_ARGVS_NULL.
bool means_no_arguments(const char* address);
// The other way, for a buffer that mpi_f08 detaches.
void* detached_buffer(void* c_address);

}  // namespace weft::fortran
