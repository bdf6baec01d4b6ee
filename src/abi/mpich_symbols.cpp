// What the MPICH ABI exports besides the standard's functions.
#include <mpi.h>

namespace {

// Only their addresses matter.
int unweighted, weights_empty, all_pvar_handles;
MPI_Fint status_ignore[MPI_F_STATUS_SIZE], statuses_ignore[MPI_F_STATUS_SIZE];
MPI_F08_status f08_status_ignore, f08_statuses_ignore;

}  // namespace

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(&all_pvar_handles);
MPI_Fint* MPI_F_STATUS_IGNORE = status_ignore;
MPI_Fint* MPI_F_STATUSES_IGNORE = statuses_ignore;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &f08_status_ignore;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &f08_statuses_ignore;

int MPIR_Dup_fn(MPI_Comm, int, void*, void* in, void* out, int* flag) {
  *static_cast<void**>(out) = in;
  *flag = 1;
  return MPI_SUCCESS;
}
