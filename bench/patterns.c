// Communication as applications do it: every word is written before it is sent and read after it has come, buffers are
// cold, and ranks compute between calls. A wrong result aborts the run. slices.py describes the socket that drives it.
#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

enum { KiB = 1024, MiB = 1024 * KiB, POOL = 48 * MiB, MOST_RANKS = 1024, IN_FLIGHT = 8 };
#define WORLD MPI_COMM_WORLD
#define WORD MPI_INT64_T

typedef int64_t Word;
// `n` counts words.
typedef void Round(int n);

static int rank, size;
static Word turn, *out, *in;
// A case that times only a part of its round adds that here, on one rank.
static double counted;

static void expect(int ok) {
  if (ok) return;
  fprintf(stderr, "rank %d: wrong result\n", rank);
  MPI_Abort(WORLD, 3);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void compute(double seconds) {
  for (const double end = now() + seconds; now() < end;) continue;
}

static void fill(Word* words, int n, Word first) {
  for (int i = 0; i < n; i++) words[i] = first + i;
}

static void check_with_step(const Word* words, int n, Word first, Word step) {
  Word wrong = 0;
  for (int i = 0; i < n; i++, first += step) wrong |= words[i] ^ first;
  expect(!wrong);
}

static void check(const Word* words, int n, Word first) { check_with_step(words, n, first, 1); }
// Of what all ranks have filled from `first`.
static void check_sums(const Word* words, int n, Word first) { check_with_step(words, n, first * size, size); }

// The next part of the pools, which are larger than the caches.
static int cold_place(int n) {
  static int end;
  if (end + n > POOL / 8) end = 0;
  end += n;
  return end - n;
}

static void wait_all(int count, MPI_Request* requests) {
  MPI_Status statuses[16];
  MPI_Waitall(count, requests, statuses);
}

// In these, rank 0 computes and the last rank waits for it. Any others wait too.

static void late_round_trip(int n) {
  const int last = size - 1;
  fill(out, n, turn);
  if (rank == 0) {
    compute(0.02);
    counted -= now();
    MPI_Send(out, n, WORD, last, 0, WORLD);
    MPI_Recv(in, n, WORD, last, 0, WORLD, MPI_STATUS_IGNORE);
    counted += now();
    check(in, n, turn);
  } else if (rank == last) {
    MPI_Recv(in, n, WORD, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(in, n, WORD, 0, 0, WORLD);
  }
  MPI_Barrier(WORLD);
}

// `start` gives the number of its requests.
static void while_first_computes(int (*start)(int n, MPI_Request* requests), int n) {
  MPI_Request requests[16];
  MPI_Barrier(WORLD);
  const double began = now();
  const int count = start(n, requests);
  if (rank == 0) compute(0.04);
  wait_all(count, requests);
  if (rank == size - 1) counted += now() - began;
  MPI_Barrier(WORLD);
}

static int start_from_first(int n, MPI_Request* request) {
  if (rank == 0) MPI_Isend(out, n, WORD, size - 1, 0, WORLD, request);
  if (rank == size - 1) MPI_Irecv(in, n, WORD, 0, 0, WORLD, request);
  return rank == 0 || rank == size - 1;
}

static int start_to_first(int n, MPI_Request* request) {
  if (rank == 0) MPI_Irecv(in, n, WORD, size - 1, 0, WORLD, request);
  if (rank == size - 1) MPI_Isend(out, n, WORD, 0, 0, WORLD, request);
  return rank == 0 || rank == size - 1;
}

static int start_strided(int n, MPI_Request* request) {
  if (rank != 0) return start_from_first(n, request);
  MPI_Datatype rows;
  MPI_Type_vector(n / 64, 64, 128, WORD, &rows);
  MPI_Type_commit(&rows);
  MPI_Isend(out, 1, rows, size - 1, 0, WORLD, request);
  MPI_Type_free(&rows);
  return 1;
}

static int start_allreduce(int n, MPI_Request* request) {
  MPI_Iallreduce(out, in, n, WORD, MPI_SUM, WORLD, request);
  return 1;
}

static void busy_sender(int n) {
  fill(out, rank == 0 ? n : 0, turn);
  while_first_computes(start_from_first, n);
  check(in, rank == size - 1 ? n : 0, turn);
}

static void busy_receiver(int n) {
  fill(out, rank == size - 1 ? n : 0, turn);
  while_first_computes(start_to_first, n);
  check(in, rank == 0 ? n : 0, turn);
}

static void busy_strided_sender(int n) {
  for (int row = 0; rank == 0 && row < n / 64; row++) fill(out + row * 128, 64, turn + row * 64);
  while_first_computes(start_strided, n);
  check(in, rank == size - 1 ? n : 0, turn);
}

static void busy_reducer(int n) {
  fill(out, n, turn);
  while_first_computes(start_allreduce, n);
  check_sums(in, n, turn);
}

// The rest are timed whole.

static void exchange_at(int place, int n, double seconds) {
  MPI_Request requests[2];
  const int previous = (rank + size - 1) % size;
  fill(out + place, n, turn + rank);
  MPI_Irecv(in + place, n, WORD, previous, 0, WORLD, &requests[0]);
  MPI_Isend(out + place, n, WORD, (rank + 1) % size, 0, WORLD, &requests[1]);
  if (seconds > 0) compute(seconds);
  wait_all(2, requests);
  check(in + place, n, turn + previous);
}

static void cold_exchange(int n) { exchange_at(cold_place(n), n, 0); }
static void exchange(int n) { exchange_at(0, n, 0); }
static void overlapped_exchange(int n) { exchange_at(0, n, 50e-6); }

static void send_and_receive(int n) {
  const int previous = (rank + size - 1) % size;
  fill(out, n, turn + rank);
  MPI_Sendrecv(out, n, WORD, (rank + 1) % size, 0, in, n, WORD, previous, 0, WORLD, MPI_STATUS_IGNORE);
  check(in, n, turn + previous);
}

static void ping_pong(int n) {
  const int other = rank ^ 1;
  for (int sender = 0; other < size && sender < 2; sender++) {
    if (rank % 2 == sender) {
      fill(out, n, turn);
      MPI_Send(out, n, WORD, other, 0, WORLD);
    } else {
      MPI_Recv(in, n, WORD, other, 0, WORLD, MPI_STATUS_IGNORE);
      check(in, n, turn);
    }
  }
}

static void dot_product(int n) {
  Word own = 0, all = 0;
  fill(out, n, turn);
  for (int i = 0; i < n; i++) own += out[i] * (i & 1);
  MPI_Allreduce(&own, &all, 1, WORD, MPI_SUM, WORLD);
  expect(all == own * size);
}

static void allreduce(int n) {
  fill(out, n, turn);
  MPI_Allreduce(out, in, n, WORD, MPI_SUM, WORLD);
  check_sums(in, n, turn);
}

static void uneven_allreduce(int n) {
  if (turn % size == rank) compute(5e-6);
  allreduce(n);
}

static void reduce(int n) {
  fill(out, n, turn);
  MPI_Reduce(out, in, n, WORD, MPI_SUM, 0, WORLD);
  check_sums(in, rank == 0 ? n : 0, turn);
}

static void reduce_scatter(int n) {
  fill(out, n * size, turn);
  MPI_Reduce_scatter_block(out, in, n, WORD, MPI_SUM, WORLD);
  check_sums(in, n, turn + (Word)rank * n);
}

static void exscan(int n) {
  fill(out, n, turn);
  MPI_Exscan(out, in, n, WORD, MPI_SUM, WORLD);
  check_with_step(in, rank > 0 ? n : 0, turn * rank, rank);
}

static void allreduces_in_flight(int n) {
  MPI_Request requests[IN_FLIGHT];
  for (int i = 0; i < IN_FLIGHT; i++) {
    fill(out + i * n, n, turn + i * n);
    MPI_Iallreduce(out + i * n, in + i * n, n, WORD, MPI_SUM, WORLD, &requests[i]);
  }
  wait_all(IN_FLIGHT, requests);
  check_sums(in, IN_FLIGHT * n, turn);
}

static void broadcast(int n) {
  fill(in, rank == 0 ? n : 0, turn);
  MPI_Bcast(in, n, WORD, 0, WORLD);
  check(in, n, turn);
}

static void scatter(int n) {
  fill(out, rank == 0 ? n * size : 0, turn);
  MPI_Scatter(out, n, WORD, in, n, WORD, 0, WORLD);
  check(in, n, turn + (Word)rank * n);
}

static void gather(int n) {
  fill(out, n, turn + (Word)rank * n);
  MPI_Gather(out, n, WORD, in, n, WORD, 0, WORLD);
  check(in, rank == 0 ? n * size : 0, turn);
}

static void allgather(int n) {
  fill(out, n, turn + (Word)rank * n);
  MPI_Allgather(out, n, WORD, in, n, WORD, WORLD);
  check(in, n * size, turn);
}

static void transpose(int n) {
  fill(out, n * size, turn + rank);
  MPI_Alltoall(out, n, WORD, in, n, WORD, WORLD);
  for (int peer = 0; peer < size; peer++) check(in + peer * n, n, turn + peer + (Word)rank * n);
}

// Only neighbours have anything for each other.
static void sparse_alltoall(int n) {
  static int counts[MOST_RANKS], places[MOST_RANKS];
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  counts[next] = counts[previous] = places[previous] = n;
  fill(out + places[next], n, turn + rank);
  fill(out + places[previous], n, turn + rank);
  MPI_Alltoallv(out, counts, places, WORD, in, counts, places, WORD, WORLD);
  check(in + places[next], n, turn + next);
  check(in + places[previous], n, turn + previous);
}

static const struct {
  const char* name;
  Round* round;
  int bytes;
} cases[] = {
    {"round trip to a rank that has waited 20 ms", late_round_trip, 8},
    {"4 MiB from a rank that computes", busy_sender, 4 * MiB},
    {"4 MiB to a rank that computes", busy_receiver, 4 * MiB},
    {"1 MiB, strided, from a rank that computes", busy_strided_sender, MiB},
    {"MPI_Iallreduce of 1 MiB while a rank computes", busy_reducer, MiB},
    {"cold exchange 512 B", cold_exchange, 512},
    {"cold exchange 4 KiB", cold_exchange, 4 * KiB},
    {"cold exchange 32 KiB", cold_exchange, 32 * KiB},
    {"cold exchange 256 KiB", cold_exchange, 256 * KiB},
    {"cold exchange 2 MiB", cold_exchange, 2 * MiB},
    {"exchange 8 KiB", exchange, 8 * KiB},
    {"exchange 96 KiB", exchange, 96 * KiB},
    {"exchange 64 KiB around 50 us of work", overlapped_exchange, 64 * KiB},
    {"MPI_Sendrecv 48 KiB", send_and_receive, 48 * KiB},
    {"ping-pong 1 MiB", ping_pong, MiB},
    {"dot product", dot_product, 2 * KiB},
    {"allreduce 256 B, one rank late", uneven_allreduce, 256},
    {"allreduce 32 KiB", allreduce, 32 * KiB},
    {"allreduce 1 MiB", allreduce, MiB},
    {"8 allreduces of 1 KiB in flight", allreduces_in_flight, KiB},
    {"reduce 64 KiB", reduce, 64 * KiB},
    {"reduce-scatter 512 KiB", reduce_scatter, 512 * KiB},
    {"exscans of 8 B in a row", exscan, 8},
    {"broadcasts of 128 B in a row", broadcast, 128},
    {"broadcast 1 MiB", broadcast, MiB},
    {"scatters of 128 B in a row", scatter, 128},
    {"gather 1 KiB", gather, KiB},
    {"gather 128 KiB", gather, 128 * KiB},
    {"allgather 48 KiB", allgather, 48 * KiB},
    {"transpose 4 KiB", transpose, 4 * KiB},
    {"transpose 256 KiB", transpose, 256 * KiB},
    {"sparse all-to-all 2 KiB", sparse_alltoall, 2 * KiB},
};

static void run(Round* round, int n, int rounds) {
  for (int i = 0; i < rounds; i++) {
    turn++;
    round(n);
  }
}

// The ranks have just been woken, so the first rounds do not count.
static void time_slice(Round* round, int n, int rounds, int driver) {
  run(round, n, rounds / 8);
  MPI_Barrier(WORLD);
  counted = 0;
  const double began = now();
  run(round, n, rounds);
  double seconds[] = {counted, now() - began};
  MPI_Allreduce(MPI_IN_PLACE, seconds, 2, MPI_DOUBLE, MPI_MAX, WORLD);
  dprintf(driver, "%g %g\n", seconds[seconds[0] == 0] / rounds, seconds[1]);
}

// The jobs do this at once and take turns. Otherwise the first would get the most scattered pages, and be a sixth
// slower.
static void touch_pools(size_t bytes, int driver) {
  for (size_t done = 0; done < bytes; done += 128 * KiB) {
    memset((char*)out + done, 1, 128 * KiB);
    memset((char*)in + done, 1, 128 * KiB);
    sched_yield();
  }
  dprintf(driver, "0 0\n");
}

int main(int argc, char** argv) {
  enum { COUNT = sizeof cases / sizeof *cases };
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  expect(argc == 2 && size >= 2 && size <= MOST_RANKS);
  const size_t bytes = POOL + (size_t)size * 512 * KiB;
  out = malloc(bytes);
  in = malloc(bytes);

  struct sockaddr_un address = {AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
  const int driver = socket(AF_UNIX, SOCK_STREAM, 0);
  expect(connect(driver, (struct sockaddr*)&address, sizeof address) == 0);
  for (int i = 0; i < COUNT; i++) dprintf(driver, "%s%c", cases[i].name, i + 1 < COUNT ? '\t' : '\n');
  FILE* const orders = fdopen(driver, "r");
  for (char line[64], *rest; fgets(line, sizeof line, orders);) {
    const long chosen = strtol(line, &rest, 10), rounds = strtol(rest, NULL, 10);
    if (rounds == 0)
      touch_pools(bytes, driver);
    else
      time_slice(cases[chosen].round, cases[chosen].bytes / 8, (int)rounds, driver);
  }
  fclose(orders);
  return MPI_Finalize();
}
