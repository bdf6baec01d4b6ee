// What one operation costs with a usual number of messages, requests or communicators in being, and with ten times
// and a hundred times as many. It needs two ranks. With more, it times the collectives and divides by the ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL = 2000, MOST = 100 * USUAL };
#define WORLD MPI_COMM_WORLD

static int rank, size, values[MOST];
static MPI_Request requests[MOST];
static MPI_Status statuses[MOST];
static MPI_Comm comms[MOST];

static void expect(int ok) {
  if (!ok) MPI_Abort(WORLD, 3);
}

static void send_backwards(int n) {
  for (int tag = n - 1; rank == 0 && tag >= 0; tag--) {
    values[tag] = tag;
    MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
  }
}

static void receive_forwards(int n, int source) {
  for (int tag = 0; rank == 1 && tag < n; tag++)
    MPI_Irecv(&values[tag], 1, MPI_INT, source, tag, WORLD, &requests[tag]);
}

static void finish(int n) {
  MPI_Waitall(n, requests, statuses);
  for (int tag = 0; tag < n; tag++) expect(values[tag] == tag), values[tag] = -1;
}

static void posted(int n) { receive_forwards(n, 0), MPI_Barrier(WORLD), send_backwards(n), finish(n); }
static void wildcards(int n) { receive_forwards(n, MPI_ANY_SOURCE), MPI_Barrier(WORLD), send_backwards(n), finish(n); }
static void unexpected(int n) { send_backwards(n), MPI_Barrier(WORLD), receive_forwards(n, 0), finish(n); }

static void communicators(int n) {
  for (int i = 0; i < n; i++) MPI_Comm_dup(WORLD, &comms[i]);
  for (int i = 0; i < n; i++) MPI_Barrier(comms[i]);
  for (int i = 0; i < n; i++) MPI_Comm_free(&comms[i]);
}

static void barrier(int n) {
  while (n--) MPI_Barrier(WORLD);
}

static void allreduce(int n) {
  for (int sum; n--; expect(sum == n * size)) MPI_Allreduce(&n, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void bcast(int n) {
  for (int value; n--; expect(value == n))
    value = rank == n % size ? n : -1, MPI_Bcast(&value, 1, MPI_INT, n % size, WORLD);
}

// The best of three, in microseconds for each of `n`.
static double measure(void (*work)(int), int n) {
  double best = 1e9;
  for (int round = 0; round < 3; round++) {
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    work(n);
    MPI_Barrier(WORLD);
    const double each = (MPI_Wtime() - start) / n * 1e6;
    if (each < best) best = each;
  }
  return best;
}

static void by_number(const char* name, void (*work)(int)) {
  const double usual = measure(work, USUAL), tenfold = measure(work, 10 * USUAL), most = measure(work, MOST);
  if (rank == 0) printf("| %s | %.2f | %.2f | %.2f |\n", name, usual, tenfold, most);
}

static void by_ranks(const char* name, void (*work)(int)) {
  const double each = measure(work, 200) / size;
  if (rank == 0) printf("| %s, %d ranks | %.2f |\n", name, size, each);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (size == 2) {
    by_number("posted receives", posted);
    by_number("posted receives from any source", wildcards);
    by_number("unexpected messages", unexpected);
    by_number("communicators", communicators);
  } else {
    by_ranks("barrier", barrier);
    by_ranks("allreduce", allreduce);
    by_ranks("bcast", bcast);
    by_ranks("communicators", communicators);
  }
  return MPI_Finalize();
}
