// `sweep [OPERATION]...` times messages and collectives at sizes from nothing to 64 MiB, and prints
// "operation bytes<TAB>microseconds" on rank 0. Every other size is odd and lies at an odd place.
// A size is that of one rank's block. Each call stamps a word on each page of its input, and checks those of its
// result.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 64 << 20, PAGE = 1024 };
#define WORLD MPI_COMM_WORLD

// `n` counts words. Operations that only move data also move `spare` more bytes, and the others ignore that.
typedef void Step(int round, int n, int spare);
typedef int Word __attribute__((aligned(1)));

static int rank, size;
static Word *out, *in;

static Word* block(Word* first, int index, int n, int spare) {
  return (Word*)((char*)first + index * (4L * n + spare));
}

static void stamp(Word* words, int n, int value) {
  for (int i = n - 1; i >= 0; i -= PAGE) words[i] = value;
}

static void check(const Word* words, int n, int value) {
  for (int i = n - 1; i >= 0; i -= PAGE) {
    if (words[i] == value) continue;
    fprintf(stderr, "rank %d: word %d of %d is %d and not %d\n", rank, i, n, words[i], value);
    MPI_Abort(WORLD, 3);
  }
}

// Each even rank with the next.
static void pingpong(int round, int n, int spare) {
  const int other = (rank ^ 1) < size ? rank ^ 1 : MPI_PROC_NULL;
  stamp(out, n, round);
  if (rank % 2 == 0) MPI_Send(out, 4 * n + spare, MPI_BYTE, other, 0, WORLD);
  MPI_Recv(in, 4 * n + spare, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank % 2 == 1) MPI_Send(out, 4 * n + spare, MPI_BYTE, other, 0, WORLD);
  if (other != MPI_PROC_NULL) check(in, n, round);
}

static void ring(int round, int n, int spare) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  stamp(out, n, round);
  MPI_Irecv(in, 4 * n + spare, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &requests[0]);
  MPI_Isend(out, 4 * n + spare, MPI_BYTE, (rank + 1) % size, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  check(in, n, round);
}

static void bcast(int round, int n, int spare) {
  if (rank == round % size) stamp(in, n, round);
  MPI_Bcast(in, 4 * n + spare, MPI_BYTE, round % size, WORLD);
  check(in, n, round);
}

static void gather(int round, int n, int spare) {
  stamp(out, n, round + rank);
  MPI_Gather(out, 4 * n + spare, MPI_BYTE, in, 4 * n + spare, MPI_BYTE, round % size, WORLD);
  for (int peer = 0; rank == round % size && peer < size; peer++) check(block(in, peer, n, spare), n, round + peer);
}

static void scatter(int round, int n, int spare) {
  for (int peer = 0; rank == round % size && peer < size; peer++) stamp(block(out, peer, n, spare), n, round + peer);
  MPI_Scatter(out, 4 * n + spare, MPI_BYTE, in, 4 * n + spare, MPI_BYTE, round % size, WORLD);
  check(in, n, round + rank);
}

static void allgather(int round, int n, int spare) {
  stamp(out, n, round + rank);
  MPI_Allgather(out, 4 * n + spare, MPI_BYTE, in, 4 * n + spare, MPI_BYTE, WORLD);
  for (int peer = 0; peer < size; peer++) check(block(in, peer, n, spare), n, round + peer);
}

static void alltoall(int round, int n, int spare) {
  for (int peer = 0; peer < size; peer++) stamp(block(out, peer, n, spare), n, round + rank);
  MPI_Alltoall(out, 4 * n + spare, MPI_BYTE, in, 4 * n + spare, MPI_BYTE, WORLD);
  for (int peer = 0; peer < size; peer++) check(block(in, peer, n, spare), n, round + peer);
}

static void reduce(int round, int n, int spare) {
  (void)spare, stamp(out, n, round);
  MPI_Reduce(out, in, n, MPI_INT, MPI_SUM, round % size, WORLD);
  if (rank == round % size) check(in, n, round * size);
}

static void allreduce(int round, int n, int spare) {
  (void)spare, stamp(out, n, round);
  MPI_Allreduce(out, in, n, MPI_INT, MPI_SUM, WORLD);
  check(in, n, round * size);
}

static void reduce_scatter(int round, int n, int spare) {
  for (int peer = 0; peer < size; peer++) stamp(block(out, peer, n, 0), n, round);
  (void)spare, MPI_Reduce_scatter_block(out, in, n, MPI_INT, MPI_SUM, WORLD);
  check(in, n, round * size);
}

static void scan(int round, int n, int spare) {
  (void)spare, stamp(out, n, round);
  MPI_Scan(out, in, n, MPI_INT, MPI_SUM, WORLD);
  check(in, n, round * (rank + 1));
}

static double time_batch(Step* step, int bytes, int repeats) {
  static int round;
  MPI_Barrier(WORLD);
  double seconds = -MPI_Wtime();
  for (int i = 0; i < repeats; i++) step(round = (round + 1) % (size << 16), bytes / 4, bytes % 4);
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  return seconds;
}

// The best of three batches of a millisecond or more. A call that takes 10 ms is timed once.
static double measure(Step* step, int bytes) {
  int repeats = 1;
  if (bytes <= 1 << 20) time_batch(step, bytes, repeats);
  double best = time_batch(step, bytes, repeats);
  while (best < 1e-3) best = time_batch(step, bytes, repeats *= 4);
  for (int batch = 0; batch < 3 && best < 1e-2; batch++) {
    const double seconds = time_batch(step, bytes, repeats);
    if (seconds < best) best = seconds;
  }
  return best / repeats;
}

static const struct Operation {
  const char* name;
  Step* step;
  int has_block_for_each, reduces;
} operations[] = {
    {"pingpong", pingpong, 0, 0},
    {"ring", ring, 0, 0},
    {"bcast", bcast, 0, 0},
    {"gather", gather, 1, 0},
    {"scatter", scatter, 1, 0},
    {"allgather", allgather, 1, 0},
    {"alltoall", alltoall, 1, 0},
    {"reduce", reduce, 0, 1},
    {"allreduce", allreduce, 0, 1},
    {"scan", scan, 0, 1},
    {"reduce_scatter", reduce_scatter, 1, 1},
};

// It ends early for a library that has become too slow to wait for.
static void sweep(const struct Operation* operation, char* inputs, char* results) {
  const int largest = operation->has_block_for_each ? LARGEST / size : LARGEST, unit = operation->reduces ? 4 : 1;
  double seconds = 0;
  for (int power = 0; power <= largest && seconds < 0.15; power = power ? 2 * power : 4) {
    for (int is_odd = 0; is_odd <= (power >= 16 && power * 3 / 2 < largest); is_odd++) {
      const int bytes = is_odd ? power * 3 / 2 + unit : power;
      out = (Word*)(inputs + is_odd * unit), in = (Word*)(results + is_odd * 3 * unit);
      seconds = measure(operation->step, bytes) / (operation->step == pingpong ? 2 : 1);
      if (rank == 0) printf("%s %d\t%.4f\n", operation->name, bytes, seconds * 1e6);
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  char* inputs = memset(aligned_alloc(4096, LARGEST + 4096), 1, LARGEST);
  char* results = memset(aligned_alloc(4096, LARGEST + 4096), 1, LARGEST);
  for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
    int is_chosen = argc == 1;
    for (int k = 1; k < argc; k++) is_chosen |= !strcmp(argv[k], operations[i].name);
    if (is_chosen) sweep(&operations[i], inputs, results);
  }
  free(inputs), free(results);
  return MPI_Finalize();
}
