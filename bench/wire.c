// Prints, for each large collective, the bytes that all hosts send on eth0 and the seconds that it takes.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 20, WORLD_SIZE = 64, BLOCK = COUNT / WORLD_SIZE, ROOT = 20 };
enum { BCAST, REDUCE, ALLREDUCE, REDUCE_SCATTER, SCAN, GATHER, SCATTER, ALLGATHER, ALLTOALL, COLLECTIVES };
static const char* const names[] = {"bcast",  "reduce",  "allreduce", "reduce_scatter", "scan",
                                    "gather", "scatter", "allgather", "alltoall"};
static int in[COUNT], out[COUNT];

static void run(int collective) {
  const MPI_Comm all = MPI_COMM_WORLD;
  switch (collective) {
    case BCAST: MPI_Bcast(out, COUNT, MPI_INT, ROOT, all); break;
    case REDUCE: MPI_Reduce(in, out, COUNT, MPI_INT, MPI_SUM, ROOT, all); break;
    case ALLREDUCE: MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, all); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(in, out, BLOCK, MPI_INT, MPI_SUM, all); break;
    case SCAN: MPI_Scan(in, out, COUNT, MPI_INT, MPI_SUM, all); break;
    case GATHER: MPI_Gather(in, BLOCK, MPI_INT, out, BLOCK, MPI_INT, ROOT, all); break;
    case SCATTER: MPI_Scatter(in, BLOCK, MPI_INT, out, BLOCK, MPI_INT, ROOT, all); break;
    case ALLGATHER: MPI_Allgather(in, BLOCK, MPI_INT, out, BLOCK, MPI_INT, all); break;
    default: MPI_Alltoall(in, BLOCK, MPI_INT, out, BLOCK, MPI_INT, all);
  }
}

// The ninth number after the interface's name.
static double bytes_sent(void) {
  char line[512];
  double sent = 0;
  FILE* table = fopen("/proc/self/net/dev", "r");
  while (table && fgets(line, sizeof line, table)) {
    char* next = strstr(line, " eth0:");
    for (int column = 0; next && column < 9; ++column) sent = strtod(next + (column == 0 ? 6 : 0), &next);
  }
  if (table) fclose(table);
  return sent;
}

int main(void) {
  int rank = 0, size = 0, local_rank = 0;
  MPI_Comm host;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != WORLD_SIZE) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &local_rank);
  for (int collective = 0; collective < COLLECTIVES; ++collective) {
    run(collective);  // makes the connections
    MPI_Barrier(MPI_COMM_WORLD);
    const double before = bytes_sent();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    run(collective);
    const double own_time = MPI_Wtime() - start;
    MPI_Barrier(MPI_COMM_WORLD);
    const double own_bytes = local_rank == 0 ? bytes_sent() - before : 0;
    double bytes = 0, time = 0;
    MPI_Reduce(&own_bytes, &bytes, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&own_time, &time, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%s %.0f %.3f\n", names[collective], bytes, time);
  }
  MPI_Finalize();
}
