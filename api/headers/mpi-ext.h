/* Programs that were written for Open MPI look here for its GPU queries. mpi.h declares them. */
#ifndef MPI_EXT_INCLUDED
#define MPI_EXT_INCLUDED

#include "mpi.h"

#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 1

#endif
