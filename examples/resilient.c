/* A solver that loses a rank and finishes.
 *
 *     mpiexec -n 4 --with-ft ulfm ./resilient
 *
 * It solves a tridiagonal system by Jacobi's iteration. Every rank holds the whole iterate, and computes a share of the
 * next. The last rank kills itself on the way, and the others divide its share among them. */
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { unknowns = 1000, steps = 100, fatal_step = 40 };

/* One step for 4 x[i] - x[i-1] - x[i+1] = b[i], where b makes every x[i] 1. If it fails, x is as it was. */
static int iterate(MPI_Comm comm, double* x) {
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  double next[unknowns] = {0};
  for (int i = rank; i < unknowns; i += size)
    next[i] = (2 + (i > 0 ? x[i - 1] : 1) + (i + 1 < unknowns ? x[i + 1] : 1)) / 4;
  const int error = MPI_Allreduce(MPI_IN_PLACE, next, unknowns, MPI_DOUBLE, MPI_SUM, comm);
  if (error == MPI_SUCCESS) memcpy(x, next, sizeof next);
  return error;
}

/* A collective may succeed on some ranks and fail on others, so all take the state of the one that is furthest. */
static int recover(MPI_Comm* comm, int* step, double* x) {
  MPI_Comm survivors = MPI_COMM_NULL;
  MPIX_Comm_revoke(*comm); /* ends the calls of ranks that are waiting for this one */
  MPIX_Comm_shrink(*comm, &survivors);
  MPI_Comm_free(comm);
  *comm = survivors;

  int furthest[2] = {*step, 0};
  double state[unknowns];
  memcpy(state, x, sizeof state);
  MPI_Comm_rank(*comm, &furthest[1]);
  int error = MPI_Allreduce(MPI_IN_PLACE, furthest, 1, MPI_2INT, MPI_MAXLOC, *comm);
  if (error == MPI_SUCCESS) error = MPI_Bcast(state, unknowns, MPI_DOUBLE, furthest[1], *comm);
  if (error != MPI_SUCCESS) return error;
  memcpy(x, state, sizeof state);
  *step = furthest[0];
  return MPI_SUCCESS;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, size = 0, step = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);

  double x[unknowns] = {0};
  for (int error = MPI_SUCCESS;; error = recover(&comm, &step, x)) {
    while (error == MPI_SUCCESS && step < steps) {
      if (step == fatal_step && rank == size - 1 && size > 1) raise(SIGKILL);
      error = iterate(comm, x);
      step += error == MPI_SUCCESS;
    }
    /* Nobody may leave while another rank needs it to recover. */
    int is_done = error == MPI_SUCCESS;
    if (!is_done) MPIX_Comm_revoke(comm);
    MPIX_Comm_agree(comm, &is_done);
    if (is_done) break;
  }

  double worst = 0;
  for (int i = 0; i < unknowns; ++i) worst = fmax(worst, fabs(x[i] - 1));
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank == 0) printf("%d ranks finished, with an error of %g\n", size, worst);
  MPI_Finalize();
  return worst > 1e-12;
}
