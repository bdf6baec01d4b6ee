// Ranks that crash or get stuck. The argument names the way. Tests find lines by the words in their comments.

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int rank;
static volatile int zero, sink;
static int* volatile nowhere = (int*)8;
static void (*volatile no_function)(void);

static inline __attribute__((always_inline)) void store(int value) {
  *nowhere = value;  // bad store
}

static APART void* relax(void* unused) {
  store(rank);  // inlined call
  return unused;
}

static APART void divide(void) {
  sink = rank / zero;  // bad division
  raise(SIGFPE);       // Not every processor traps.
}

static APART int descend(int depth) {  // NOLINT(misc-no-recursion)
  volatile int ballast[64] = {depth};
  return zero ? 0 : descend(depth + 1) + ballast[zero];
}

static APART void compute(void) {
  while (access("go", F_OK) != 0) usleep(1000);  // long computation
  sink = 1;
}

static void say_goodbye(int signal) {
  (void)signal;
  _exit(write(STDOUT_FILENO, "own handler\n", 12) > 0 ? 3 : 4);
}

// Rank 0 computes until there is a file `go`, and the others wait for it.
static void stall(void) {
  int value = 0;
  printf("%d\n", (int)getpid());
  fflush(stdout);
  if (rank == 0) compute();                          // stalled call
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);  // stalled broadcast
  sink = value;
}

static void let_go(int signal) {
  (void)signal;
  close(creat("go", 0600));
}

// It calls MPI from a new place after its parent has, and crashes.
static void start_child(void) {
  int ends[2];
  if (pipe(ends) != 0) abort();
  if (fork() == 0) {
    sink = (int)read(ends[0], &rank, 1);
    MPI_Comm_size(MPI_COMM_WORLD, &rank);
    abort();
  }
  for (int i = 0; i < 5; ++i) MPI_Barrier(MPI_COMM_SELF);
  sink = (int)write(ends[1], "", 1);
  wait(NULL);
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (strcmp(way, "early") == 0) relax(NULL);  // before init
  if (strcmp(way, "handled") == 0) signal(SIGSEGV, say_goodbye);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(way, "two_ways") == 0 && rank == 1) divide();
  if (strcmp(way, "alike") == 0 || strcmp(way, "two_ways") == 0 || strcmp(way, "handled") == 0)
    relax(NULL);  // all crash
  if (strcmp(way, "one") == 0 && rank == 1) relax(NULL);
  if (strcmp(way, "overflow") == 0) sink = descend(0);
  if (strcmp(way, "bad_call") == 0) no_function();  // bad call
  if (strcmp(way, "threads") == 0) {
    pthread_t threads[4];
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, relax, NULL);
    pthread_join(threads[0], NULL);
  }
  if (strcmp(way, "child") == 0) start_child();
  if (strcmp(way, "checkpoint") == 0) signal(SIGTERM, let_go);
  if (strcmp(way, "stall") == 0 || strcmp(way, "checkpoint") == 0) stall();
  MPI_Finalize();
  return strcmp(way, "child") == 0 || strcmp(way, "checkpoint") == 0;
}
