! The start of a scope, for a source that is compiled once for each binding. OPEN_MPI leaves out what that lacks.
#if defined(MPIF_H)
  implicit none
  include "mpif.h"
#elif defined(MPI_MODULE)
  use mpi
  implicit none
#else
  use mpi_f08
  implicit none
#endif

#ifdef MPI_F08
#define HANDLE(kind) type(kind)
#define VALUE_OF(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, field) status%field
#define FIELD_AT(statuses, index, field) statuses(index)%field
#else
#define HANDLE(kind) integer
#define VALUE_OF(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, field) status(field)
#define FIELD_AT(statuses, index, field) statuses(field, index)
#endif
