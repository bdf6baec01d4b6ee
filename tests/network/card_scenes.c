// Usage: card_scenes SCENE. Each scene checks its values. The shim's switches and counters tell the rest.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROUNDS = 200, LARGE = 200 << 10 };

static int rank, ranks;
static char plain[4 << 20];

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "rank %d: %s\n", rank, complaint);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

static void receive(char* buffer, int size, int source, int value) {
  MPI_Recv(buffer, size, MPI_BYTE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require(buffer[0] == (char)value && memcmp(buffer, buffer + 1, size - 1) == 0, "wrong bytes");
}

static void ping_pong(char* buffer, int size, int peer, int round) {
  if (rank > peer) receive(buffer, size, peer, round);
  memset(buffer, round + (rank > peer), size);
  MPI_Send(buffer, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  if (rank < peer) receive(buffer, size, peer, round + 1);
}

static void packets(void) {
  for (int round = 0; round < ROUNDS; ++round) ping_pong(plain, 8 << round % 10, 1 - rank, round);
}

static void with_own_memory(int size, int first_round, int rounds) {
  char* buffer;
  MPI_Alloc_mem(size, MPI_INFO_NULL, &buffer);
  for (int round = 0; round < rounds; ++round) ping_pong(buffer, size, 1 - rank, first_round + round);
  MPI_Free_mem(buffer);
}

static void own_memory(void) { with_own_memory(LARGE, 0, ROUNDS); }

// Blocks this large are given back to the system, and their addresses come again.
static void freed_memory(void) {
  for (int round = 1; round < 8; round += 2) with_own_memory(20 << 20, round, 1);
}

// Connects all ranks, and returns the name of the file that makes one of them deaf.
static const char* switch_of(int deaf_rank) {
  static char name[32];
  int own = getpid(), pids[3];
  require(ranks <= 3, "too many ranks");
  for (int peer = 0; peer < ranks; ++peer)
    if (peer != rank) ping_pong(plain, 1, peer, 0);
  MPI_Allgather(&own, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  snprintf(name, sizeof name, "deaf.%d", pids[deaf_rank]);
  return name;
}

static void create(const char* name) {
  FILE* file = fopen(name, "w");
  require(file && fclose(file) == 0, "cannot create a file");
}

static void deaf_sender(void) {
  const char* deafness = switch_of(0);
  if (rank == 1) {
    while (access(deafness, F_OK) != 0) usleep(1000);
    receive(plain, sizeof plain, 0, 7);
    unlink(deafness);
    return;
  }
  MPI_Request request;
  memset(plain, 7, sizeof plain);
  MPI_Isend(plain, sizeof plain, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  // The shim may have refused the offer.
  for (int is_done = 0, tries = 0; tries < 50; ++tries) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  create(deafness);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void deaf_receiver(void) {
  enum { MESSAGES = 600, SIZE = 4096 };
  static char flood[SIZE];
  const char* deafness = switch_of(1);
  MPI_Request requests[MESSAGES];
  // Until it has left the allgather, rank 2 needs rank 1 to poll.
  if (rank != 1) ping_pong(plain, 1, 2 - rank, 0);
  if (rank == 0) {
    create(deafness);
    memset(flood, 7, SIZE);
    for (int i = 0; i < MESSAGES; ++i) MPI_Isend(flood, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
  }
  for (int round = 0; round < 50 && rank != 1; ++round) ping_pong(plain, SIZE, 2 - rank, round);
  if (rank == 0) {
    unlink(deafness);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < MESSAGES && rank == 1; ++i) receive(plain, SIZE, 0, 7);
}

// The word's owner adds to it all the while that the others do.
static void counter(void) {
  long *word, one = 1, seen = 0, own = 0, all = 0;
  MPI_Win window;
  MPI_Request end;
  MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, MPI_COMM_WORLD, &word, &window);
  MPI_Win_lock_all(0, window);
  if (rank == 0) MPI_Ibarrier(MPI_COMM_WORLD, &end);
  for (int is_done = 0; !is_done;) {
    MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
    is_done = ++own == ROUNDS;
    if (rank == 0) MPI_Test(&end, &is_done, MPI_STATUS_IGNORE);
  }
  if (rank != 0) MPI_Ibarrier(MPI_COMM_WORLD, &end);
  MPI_Wait(&end, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Fetch_and_op(NULL, &seen, MPI_LONG, 0, 0, MPI_NO_OP, window);
  MPI_Win_unlock_all(window);
  require(seen == all, "updates were lost");
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"packets", packets},         {"own_memory", own_memory},       {"freed_memory", freed_memory},
                {"deaf_sender", deaf_sender}, {"deaf_receiver", deaf_receiver}, {"counter", counter}};
  // libfabric's memory hooks overwrite the start of this function.
  char unhooked[16];
  memcpy(unhooked, (const void*)munmap, sizeof unhooked);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  size_t scene = 0;
  while (strcmp(scenes[scene].name, argv[1]) != 0) require(++scene < sizeof scenes / sizeof *scenes, "no such scene");
  scenes[scene].play();
  require(memcmp(unhooked, (const void*)munmap, sizeof unhooked) == 0, "munmap has been hooked");
  MPI_Finalize();
}
