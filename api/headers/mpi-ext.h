/* Programs that were written for Open MPI look here for its GPU queries and fault tolerance. mpi.h declares them. */
#ifndef MPI_EXT_INCLUDED
#define MPI_EXT_INCLUDED

#include "mpi.h"

#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 1
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1

#endif
