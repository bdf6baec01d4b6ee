// known_causes SCENE MILLISECONDS sleep|spin: a job that loses time for one known reason, and lasts about that long.
// Tests let it sleep for its work, which takes as long on a busy machine.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROUNDS = 4 };

static int rank, size, spins;
static long round_time, file_delay, link_delay;  // in microseconds
static char out[1000], in[1000];

// These stand in for the C library's.
ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  if (file_delay > 0) usleep(file_delay);
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}
ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
  if (link_delay > 0) usleep(link_delay);
  return syscall(SYS_sendmsg, socket, message, flags);
}
ssize_t send(int socket, const void* bytes, size_t count, int flags) {
  if (link_delay > 0) usleep(link_delay);
  return sendto(socket, bytes, count, flags, NULL, 0);
}

static void work(long microseconds) {
  if (!spins) usleep(microseconds);
  for (volatile double x = 1; spins && microseconds > 0; --microseconds)
    for (int i = 0; i < 300; ++i) x = x * 1.0000001;
}

static void sum(void) { MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }

static void shift(void) {
  MPI_Sendrecv(out, sizeof out, MPI_BYTE, (rank + 1) % size, 0, in, sizeof in, MPI_BYTE, (rank + size - 1) % size, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void healthy(void) {
  work(round_time);
  shift();
  sum();  // when healthy
}

static void imbalance(void) {
  work(rank == 1 ? round_time : round_time / 6);
  sum();  // after uneven work
}

static void polled_imbalance(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  work(rank == 1 ? round_time : round_time / 6);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static void shifting_imbalance(void) {
  for (int slow = 0; slow < size; ++slow) {
    if (rank == slow) work(round_time / size);
    sum();
  }
}

static void serial_phase(void) {
  work(round_time / 6);
  sum();  // after even work
  if (rank == 1) work(round_time);
  MPI_Bcast(out, 1, MPI_INT, 1, MPI_COMM_WORLD);
}

static void send_after(long microseconds, int sender) {
  if (rank == sender) {
    work(microseconds);
    for (int peer = 0; peer < size; ++peer)
      if (peer != sender) MPI_Send(out, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(in, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void late_sender(void) { send_after(round_time, 1); }

// All have as much work.
static void late_senders(void) {
  for (int sender = 0; sender < size; ++sender) send_after(round_time / size, sender);
}

static void tiny_messages(void) {
  for (long i = 0; i < round_time; ++i)
    MPI_Sendrecv(out, 8, MPI_BYTE, (rank + 1) % size, 0, in, 8, MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void slow_link(void) {
  work(round_time / 6);
  link_delay = round_time;
  shift();
  link_delay = 0;
}

static void slow_files(void) {
  MPI_File file = MPI_FILE_NULL;
  work(round_time / 6);
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
  file_delay = round_time;
  if (rank == 0) MPI_File_write_at(file, 0, out, sizeof out, MPI_BYTE, MPI_STATUS_IGNORE);
  file_delay = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_close(&file);
}

// Its frame has another size each time, and its callers differ.
static void sum_in_frame_of(int bytes) {
  volatile char room[bytes];
  room[0] = 0;
  if (room[0] == 0) sum();  // in a frame that varies
}

static void branch(int depth, MPI_Comm comm) {
  MPI_Comm_rank(comm, &rank);
  if (depth == 0) return;
  branch(depth - 1, comm);
  branch(depth - 1, comm);
}

#define FOUR(call) call, call, call, call

// From 16 places on each of 4 levels: more paths than a rank can keep.
static void fan_out(int depth) {
  if (depth == 0) {
    MPI_Comm_size(MPI_COMM_WORLD, &size);  // at the end of many paths
  } else {
    FOUR(FOUR(fan_out(depth - 1)));
  }
}

static void many_paths(void) {
  fan_out(4);
  sum();  // after many paths
}

static void odd_stacks(void) {
  for (int bytes = 1000000; bytes > 0; bytes /= 10) sum_in_frame_of(bytes);
  branch(9, MPI_COMM_WORLD);
}

// Each rank prints its process id, and rank 0 then never comes.
static void endless(void) {
  sum();  // before the end
  printf("%d\n", getpid());
  fflush(stdout);
  if (rank == 0) pause();
  MPI_Barrier(MPI_COMM_WORLD);  // for ever
}

#define SCENE(name) \
  { #name, name }

static const struct {
  const char* name;
  void (*play_round)(void);
} scenes[] = {SCENE(healthy),      SCENE(imbalance),   SCENE(polled_imbalance), SCENE(shifting_imbalance),
              SCENE(serial_phase), SCENE(late_sender), SCENE(late_senders),     SCENE(tiny_messages),
              SCENE(slow_link),    SCENE(slow_files),  SCENE(odd_stacks),       SCENE(many_paths),
              SCENE(endless)};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  round_time = strtol(argv[2], NULL, 10) * 1000 / ROUNDS;
  spins = strcmp(argv[3], "spin") == 0;
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i)
    for (int round = 0; round < ROUNDS && strcmp(argv[1], scenes[i].name) == 0; ++round) scenes[i].play_round();
  return MPI_Finalize();
}
