// What Open MPI's ABI exports besides the standard's functions and the variables of its handles.
#include <mpi.h>

extern "C" {

extern MPI_Fint mpi_fortran_status_ignore_[], mpi_fortran_statuses_ignore_[];
MPI_Fint* MPI_F_STATUS_IGNORE = mpi_fortran_status_ignore_;
MPI_Fint* MPI_F_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;
MPI_F08_status* MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(mpi_fortran_status_ignore_);
MPI_F08_status* MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(mpi_fortran_statuses_ignore_);

int OMPI_C_MPI_DUP_FN(MPI_Comm, int, void*, void* in, void* out, int* flag) {
  *static_cast<void**>(out) = in;
  *flag = 1;
  return MPI_SUCCESS;
}

int OMPI_C_MPI_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int* flag) {
  *flag = 0;
  return MPI_SUCCESS;
}

int OMPI_C_MPI_NULL_DELETE_FN(MPI_Comm, int, void*, void*) { return MPI_SUCCESS; }

// They do not look at the handle, so one serves for every kind.
#define FOR_EACH_OWNER(name)                                                                                      \
  [[gnu::alias("OMPI_C_MPI_" #name)]] decltype(OMPI_C_MPI_##name) OMPI_C_MPI_COMM_##name, OMPI_C_MPI_TYPE_##name, \
      OMPI_C_MPI_WIN_##name

FOR_EACH_OWNER(DUP_FN);
FOR_EACH_OWNER(NULL_COPY_FN);
FOR_EACH_OWNER(NULL_DELETE_FN);
}
