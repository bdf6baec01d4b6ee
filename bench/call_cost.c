// call_cost: the time of calls that wait for nobody. Run it with and without a profile to see what that adds.
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 9, CALLS = 200000 };

static int out, in;

static void ask_rank(void) { MPI_Comm_rank(MPI_COMM_WORLD, &in); }
static void reduce_alone(void) { MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF); }
static void message_to_self(void) {
  MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void measure(const char* name, void (*call)(void)) {
  double best = 1e9;
  for (int round = 0; round < ROUNDS; ++round) {
    const double start = MPI_Wtime();
    for (int i = 0; i < CALLS; ++i) call();
    const double each = (MPI_Wtime() - start) / CALLS;
    if (each < best) best = each;
  }
  printf("%-14s %6.1f ns\n", name, best * 1e9);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  measure("MPI_Comm_rank", ask_rank);
  measure("MPI_Allreduce", reduce_alone);
  measure("MPI_Sendrecv", message_to_self);
  return MPI_Finalize();
}
