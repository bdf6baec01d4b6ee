// known_traffic ROUNDS MICROSECONDS NAME: a ring in which rank 2 takes that much longer each round, on a communicator
// of that name.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static char out[100000], in[100000];

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_dup(MPI_COMM_WORLD, &ring);
  MPI_Comm_set_name(ring, argv[3]);
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  const long rounds = strtol(argv[1], NULL, 10), delay = strtol(argv[2], NULL, 10);

  MPI_Request requests[2];
  MPI_Send_init(out, 100, MPI_BYTE, next, 1, ring, &requests[0]);
  for (long round = 0; round < rounds; ++round) {
    if (rank == 2 && delay > 0) usleep(delay);
    MPI_Sendrecv(out, sizeof out, MPI_BYTE, next, 0, in, sizeof in, MPI_BYTE, previous, 0, ring, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 100, MPI_BYTE, MPI_ANY_SOURCE, 1, ring, &requests[1]);
    MPI_Start(&requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(out, in, 3, MPI_SIGNED_CHAR, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Request_free(&requests[0]);

  MPI_Win window = MPI_WIN_NULL;
  char* base = NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 8, MPI_BYTE, previous, 0, 8, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Send(out, 5, MPI_BYTE, MPI_PROC_NULL, 0, ring);
  return MPI_Finalize();
}
