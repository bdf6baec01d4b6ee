// scenes NAME: a job that is stuck, or one that only looks so until the file "go" appears.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, next, data[1 << 20], result[1 << 20];

static void send_to(int peer, int tag) { MPI_Send(data, 1, MPI_INT, peer, tag, WORLD); }
static void receive_from(int peer, int tag) { MPI_Recv(data, 1, MPI_INT, peer, tag, WORLD, MPI_STATUS_IGNORE); }

static MPI_Comm named_copy(const char* name) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_set_name(copy, name);
  return copy;
}

static MPI_Win make_window(void) {
  MPI_Win window = MPI_WIN_NULL;
  int* base = NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, (void*)&base, &window);
  return window;
}

// Deadlocks.

static void receive_first(void) { receive_from(next, 7); }
static void send_first(void) { MPI_Send(data, 1 << 20, MPI_INT, next, 3, WORLD); }
static void synchronous_sends(void) { MPI_Ssend(data, 1, MPI_INT, next, 3, WORLD); }
static void any_source(void) { MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE); }
static void wrong_tag(void) {
  MPI_Sendrecv(data, 1, MPI_INT, next, 8, result, 1, MPI_INT, next, 7, WORLD, MPI_STATUS_IGNORE);
}

static void wrong_source(void) {
  if (rank == 2) send_to(0, 7);
  if (rank == 0) receive_from(1, 7);
}

static void wrong_communicator(void) {
  MPI_Comm ocean = named_copy("ocean\n");
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 7, ocean);
  receive_from(next, 7);
}

static void any_of_two(void) {
  MPI_Request requests[2];
  int index = 0;
  for (int tag = 0; tag < 2; ++tag) MPI_Irecv(data + tag, 1, MPI_INT, next, tag, WORLD, &requests[tag]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}

static void finalized_peer(void) {
  if (rank == 0) receive_from(1, 7);
}

static void missing_from_collective(void) {
  MPI_Barrier(WORLD);
  if (rank == size - 1) receive_from(0, 7);
  MPI_Allreduce(data, result, 1, MPI_INT, MPI_SUM, WORLD);
}

static void crossed_communicators(void) {
  MPI_Comm both[] = {named_copy("air"), named_copy("sea")};
  MPI_Barrier(both[rank]);
}

static void window_epoch(void) {
  MPI_Win window = make_window();
  MPI_Group all = MPI_GROUP_NULL, other = MPI_GROUP_NULL;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, &next, &other);
  MPI_Win_start(other, 0, window);
}

static void window_lock(void) {
  MPI_Win window = make_window();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
  MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
  MPI_Get(data, 1, MPI_INT, next, 0, 1, MPI_INT, window);
  MPI_Win_flush(next, window);
}

static void* receive_on_thread(void* unused) {
  receive_from(next, 8);
  return unused;
}

static void all_threads(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, receive_on_thread, NULL);
  receive_from(next, 7);
}

// Mismatches. The barrier lets the ranks make their shared area first.

static void other_operation(void) {
  MPI_Barrier(WORLD);
  rank == 0 ? MPI_Barrier(WORLD) : MPI_Allreduce(data, result, 1, MPI_INT, MPI_SUM, WORLD);
}

static void other_first_operation(void) {
  rank == 0 ? MPI_Scatter(data, 2, MPI_INT, result, 2, MPI_INT, 0, WORLD) : MPI_Barrier(WORLD);
}

static void other_size(void) {
  MPI_Barrier(WORLD);
  MPI_Bcast(data, 10 * (rank + 1), MPI_INT, 0, WORLD);
}

static void all_are_root(void) {
  MPI_Barrier(WORLD);
  MPI_Bcast(data, 1, MPI_INT, rank, WORLD);
}

static void none_is_root(void) {
  MPI_Barrier(WORLD);
  MPI_Bcast(data, 1, MPI_INT, next, WORLD);
}

static void other_gather_root(void) { MPI_Gather(data, 1, MPI_INT, result, 1, MPI_INT, rank, WORLD); }

static void other_form(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Barrier(WORLD);
  rank == 0 ? MPI_Barrier(WORLD) : MPI_Ibarrier(WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void finalized_in_collective(void) {
  MPI_Barrier(WORLD);
  if (rank == 0) MPI_Barrier(WORLD);
}

// No deadlocks. In most, rank 1 waits for rank 0 and says so.

static int may_go(void) { return access("go", F_OK) == 0; }

static void sleep_until_go(void) {
  while (!may_go()) usleep(20000);
}

static void announce(void) {
  printf("%d\n", getpid());
  fflush(stdout);
}

static void hand_over(void) {
  if (rank == 1) announce();
  rank == 0 ? send_to(1, 0) : receive_from(0, 0);
}

static void computes(void) {
  while (rank == 0 && !may_go())
    for (int i = 0; i < 1 << 20; ++i) result[i] += i % 3;
  hand_over();
}

// Rank 1 leaves a block unreceived, and asks for one again when the last bits of the call's number are the same.
static void stray_block(void) {
  const int zeros[2] = {0, 0};
  for (int call = 0, block = 0; call <= 16; ++call) {
    const int sent[2] = {0, rank == 0 && call % 16 == 0}, received[2] = {rank == 1 && call == 16, 0};
    MPI_Alltoallv(&call, sent, zeros, MPI_INT, &block, received, zeros, MPI_INT, WORLD);
  }
}

static void sleeps(void) {
  if (rank == 0) sleep_until_go();
  hand_over();
}

static void reads_input(void) {
  if (rank == 0) getchar();
  hand_over();
}

static void polls(void) {
  for (int flag = 0; rank == 0 && !may_go(); usleep(1000)) MPI_Iprobe(1, 0, WORLD, &flag, MPI_STATUS_IGNORE);
  hand_over();
}

// The test stops rank 1 once it is waiting, and only then lets rank 0 send. So a message is on its way to a stopped
// rank.
static void is_stopped(void) {
  while (rank == 0 && access("stopped", F_OK) != 0) usleep(20000);
  hand_over();
  rank == 1 ? send_to(0, 0) : receive_from(1, 0);
}

static void* send_later(void* unused) {
  sleep_until_go();
  send_to(next, 0);
  return unused;
}

static void has_another_thread(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, send_later, NULL);
  if (rank == 1) announce();
  receive_from(next, 0);
  pthread_join(thread, NULL);
}

static void plays_slowly(void) {
  if (rank == 1) announce();
  for (data[0] = 0; !data[0];) {
    if (rank == 0) {
      usleep(600000);
      data[0] = may_go();
    }
    MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
  }
}

// The first job writes the file "port", and a second one comes when it may.
static void accepts(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm other = MPI_COMM_NULL;
  if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
  if (rank == 0 && symlink(port, "port") != 0) MPI_Abort(WORLD, 3);
  if (rank == 1) announce();
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
  MPI_Comm_disconnect(&other);
}

static void connects(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm other = MPI_COMM_NULL;
  if (readlink("port", port, sizeof port - 1) < 0) MPI_Abort(WORLD, 3);
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other);
  MPI_Comm_disconnect(&other);
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {
    SCENE(receive_first),
    SCENE(send_first),
    SCENE(synchronous_sends),
    SCENE(any_source),
    SCENE(wrong_tag),
    SCENE(wrong_source),
    SCENE(wrong_communicator),
    SCENE(any_of_two),
    SCENE(finalized_peer),
    SCENE(missing_from_collective),
    SCENE(crossed_communicators),
    SCENE(window_epoch),
    SCENE(window_lock),
    SCENE(all_threads),
    SCENE(other_operation),
    SCENE(other_first_operation),
    SCENE(other_size),
    SCENE(all_are_root),
    SCENE(none_is_root),
    SCENE(other_gather_root),
    SCENE(other_form),
    SCENE(finalized_in_collective),
    SCENE(computes),
    SCENE(stray_block),
    SCENE(sleeps),
    SCENE(reads_input),
    SCENE(polls),
    SCENE(is_stopped),
    SCENE(has_another_thread),
    SCENE(plays_slowly),
    SCENE(accepts),
    SCENE(connects),
};

int main(int argc, char** argv) {
  int level = strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  next = (rank + 1) % size;
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i)
    if (strcmp(scenes[i].name, argv[1]) == 0) scenes[i].play();
  return MPI_Finalize();
}
