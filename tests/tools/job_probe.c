// An MPI program for the launcher's tests. Its first argument names what it does between init and finalize.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;

static void print_sum(void) {
  int sum = -1, has_program = 0, *program = NULL;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &has_program);
  printf("rank %d of %d: sum %d, program %d\n", rank, size, sum, has_program ? *program : 0);
}

static void print_pid(pid_t pid) {
  printf("%d\n", pid);
  fflush(stdout);
}

// Rank 0 waits for a byte of input, and the others wait for rank 0.
static void wait_for_orders(void) {
  print_pid(getpid());
  const int order = rank == 0 ? getchar() : 0;
  if (order == 'a') MPI_Abort(MPI_COMM_WORLD, 7);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void digest_input(void) {
  unsigned char block[4096];
  unsigned long length = 0, digest = 0;
  for (size_t got; (got = fread(block, 1, sizeof block, stdin)) > 0;) {
    for (size_t i = 0; i < got; ++i) digest += block[i] * (++length % 251);
    if (length % (64 * sizeof block) == 0) usleep(2000);
  }
  printf("rank %d: %lu bytes, digest %lu\n", rank, length, digest);
}

static void detach_child(void) {
  const pid_t child = fork();
  if (child != 0) {
    print_pid(child);
    return;
  }
  setsid();
  for (int stream = 0; stream < 3; ++stream) close(stream);
  sleep(100);
  _exit(0);
}

// Rank 0 runs the command while large messages are under way in both directions.
static void run_during_transfer(const char* command) {
  enum { COUNT = 4 << 20 };
  static int sent[COUNT], received[COUNT];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  for (int i = 0; i < COUNT; ++i) sent[i] = i + rank;
  MPI_Irecv(received, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(sent, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
  // NOLINTNEXTLINE(bugprone-command-processor): it is what is tested
  const int status = rank == 0 ? system(command) : 0;
  MPI_Waitall(2, requests, statuses);
  int wrong = 0;
  for (int i = 0; i < COUNT; ++i) wrong += received[i] != i + 1 - rank;
  printf("transfer to %d: %d wrong, status %d\n", rank, wrong, status);
}

// The last rank fails, and the others wait for it.
static void fail(const char* how) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) {
    printf("last words");
    if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(how, "crash") == 0) raise(SIGSEGV);
    exit(0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  const char* action = argc > 1 ? argv[1] : "sum";
  const char* detail = argc > 2 ? argv[2] : "";
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(action, "sum") == 0) print_sum();
  if (strcmp(action, "wait") == 0) wait_for_orders();
  if (strcmp(action, "digest") == 0) digest_input();
  if (strcmp(action, "detach") == 0) detach_child();
  if (strcmp(action, "system") == 0) run_during_transfer(detail);
  if (strcmp(action, "fail") == 0) fail(detail);
  return MPI_Finalize();
}
