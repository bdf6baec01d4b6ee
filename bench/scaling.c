// On two ranks: how the time grows with the number of outstanding operations or live objects of each kind.
// On more: what the collectives cost for each rank.
#include "scaling.h"

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { MANY = 10000, SOME = 2000, FEW = 200, MOST = 10 * MANY };
// In ints. A MEDIUM message is eager, and SOME of them use up the credit. A LARGE one waits for its receive.
enum { MEDIUM = 3000, LARGE = 20000 };
#define WORLD MPI_COMM_WORLD
// Callbacks have the parameters that MPI gives them, and the macros' arguments are names, types and statements.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(i, n) for (int i = 0; i < (n); i++)

static int rank, size, values[MOST], results[MOST], indices[MOST], bulk[LARGE];
static MPI_Request requests[MOST];
static MPI_Status statuses[MOST];
static MPI_Comm comms[MOST];

static void expect(int ok) {
  if (!ok) MPI_Abort(WORLD, 3);
}

static double largest_of_all_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  return value;
}

static void wait_all(int n) { MPI_Waitall(n, requests, statuses); }

static void free_requests(int n) { EACH(i, n) MPI_Request_free(&requests[i]); }

// Also makes the results wrong again.
static void check_results(int n, int factor) {
  EACH(i, n) {
    expect(results[i] == factor * i);
    results[i] = -1;
  }
}

static void check_received(int n) { check_results(rank == 1 ? n : 0, 1); }

// Messages go from rank 0 to rank 1, and the one with tag i holds i.

typedef int (*Send)(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
enum Order { FORWARDS, BACKWARDS };

static int nth(int i, int n, enum Order order) { return order == FORWARDS ? i : n - 1 - i; }

static void start_sends(int n, Send send, enum Order order) {
  EACH(i, rank == 0 ? n : 0) {
    const int tag = nth(i, n, order);
    send(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
  }
}

static void post_receives(int n, int source, int has_tags) {
  EACH(i, rank == 1 ? n : 0)
  MPI_Irecv(&results[i], 1, MPI_INT, source, has_tags ? i : MPI_ANY_TAG, WORLD, &requests[i]);
}

static void posted(int n, enum Order order, int source, int has_tags) {
  post_receives(n, source, has_tags);
  MPI_Barrier(WORLD);
  start_sends(n, MPI_Isend, order);
  wait_all(n);
  check_received(n);
}

// An empty message follows the others, so they have all arrived when this returns.
static void send_ahead(int n, Send send, enum Order order) {
  start_sends(n, send, order);
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, MOST, WORLD);
  if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, MOST, WORLD, MPI_STATUS_IGNORE);
}

static void unexpected(int n, Send send, enum Order order, int source, int has_tags) {
  send_ahead(n, send, order);
  post_receives(n, source, has_tags);
  wait_all(n);
  check_received(n);
}

static void posted_in_order(int n) { posted(n, FORWARDS, 0, 1); }
static void posted_in_reverse(int n) { posted(n, BACKWARDS, 0, 1); }
static void posted_any_source(int n) { posted(n, BACKWARDS, MPI_ANY_SOURCE, 1); }
static void posted_any_tag(int n) { posted(n, FORWARDS, 0, 0); }
static void unexpected_in_order(int n) { unexpected(n, MPI_Isend, FORWARDS, 0, 1); }
static void unexpected_in_reverse(int n) { unexpected(n, MPI_Isend, BACKWARDS, 0, 1); }
static void unexpected_any_source(int n) { unexpected(n, MPI_Isend, BACKWARDS, MPI_ANY_SOURCE, 1); }
static void unexpected_any_tag(int n) { unexpected(n, MPI_Isend, FORWARDS, MPI_ANY_SOURCE, 0); }
static void synchronous_in_order(int n) { unexpected(n, MPI_Issend, FORWARDS, 0, 1); }
static void synchronous_in_reverse(int n) { unexpected(n, MPI_Issend, BACKWARDS, 0, 1); }

static void buffered(int n, enum Order order, int is_automatic) {
  int bytes = n * (int)(sizeof(int) + MPI_BSEND_OVERHEAD);
  void* const space = malloc(bytes);
  void* detached;
  MPI_Buffer_attach(is_automatic ? MPI_BUFFER_AUTOMATIC : space, bytes);
  unexpected(n, MPI_Ibsend, order, 0, 1);
  MPI_Buffer_detach(&detached, &bytes);
  free(space);
}

static void buffered_in_order(int n) { buffered(n, FORWARDS, 0); }
static void buffered_in_reverse(int n) { buffered(n, BACKWARDS, 0); }
static void buffered_automatically(int n) { buffered(n, BACKWARDS, 1); }

// The messages overlap in `bulk`, so they are received one at a time.
static void long_messages(int n, int length, enum Order order) {
  EACH(i, rank == 0 ? n : 0) MPI_Isend(&values[i], length, MPI_INT, 1, i, WORLD, &requests[i]);
  if (rank == 1) MPI_Probe(0, n - 1, WORLD, MPI_STATUS_IGNORE);
  EACH(i, rank == 1 ? n : 0) {
    MPI_Recv(bulk, length, MPI_INT, 0, nth(i, n, order), WORLD, MPI_STATUS_IGNORE);
    expect(bulk[0] == nth(i, n, order));
  }
  wait_all(rank == 0 ? n : 0);
}

static void no_credit_in_order(int n) { long_messages(n, MEDIUM, FORWARDS); }
static void no_credit_in_reverse(int n) { long_messages(n, MEDIUM, BACKWARDS); }
static void large_in_order(int n) { long_messages(n, LARGE, FORWARDS); }
static void large_in_reverse(int n) { long_messages(n, LARGE, BACKWARDS); }

static void probes(int n) {
  send_ahead(n, MPI_Isend, BACKWARDS);
  EACH(i, rank == 1 ? n : 0) MPI_Probe(i % 2 ? 0 : MPI_ANY_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
  post_receives(n, 0, 1);
  wait_all(n);
  check_received(n);
}

static void matched_probes(int n) {
  static MPI_Message messages[MOST];
  send_ahead(n, MPI_Isend, BACKWARDS);
  EACH(i, rank == 1 ? n : 0) MPI_Mprobe(0, i, WORLD, &messages[i], MPI_STATUS_IGNORE);
  EACH(i, rank == 1 ? n : 0) MPI_Imrecv(&results[i], 1, MPI_INT, &messages[i], &requests[i]);
  wait_all(n);
  check_received(n);
}

// All have one envelope.
static void cancels(int n, int are_sends, enum Order order) {
  const int count = rank == 0 ? n : 0;
  EACH(i, are_sends ? count : 0) MPI_Issend(&values[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
  EACH(i, are_sends ? 0 : count) MPI_Irecv(&results[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
  send_ahead(0, MPI_Isend, FORWARDS);
  EACH(i, count) MPI_Cancel(&requests[nth(i, n, order)]);
  wait_all(count);
  EACH(i, count) {
    int was_cancelled;
    MPI_Test_cancelled(&statuses[i], &was_cancelled);
    expect(was_cancelled);
  }
}

static void cancel_sends_in_order(int n) { cancels(n, 1, FORWARDS); }
static void cancel_sends_in_reverse(int n) { cancels(n, 1, BACKWARDS); }
static void cancel_receives_in_order(int n) { cancels(n, 0, FORWARDS); }
static void cancel_receives_in_reverse(int n) { cancels(n, 0, BACKWARDS); }

static void freed_sends(int n) {
  send_ahead(n, MPI_Issend, FORWARDS);
  free_requests(rank == 0 ? n : 0);
  post_receives(n, 0, 1);
  wait_all(rank == 1 ? n : 0);
  check_received(n);
}

static void persistent_messages(int n) {
  start_sends(n, MPI_Send_init, FORWARDS);
  EACH(i, rank == 1 ? n : 0) MPI_Recv_init(&results[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
  MPI_Startall(n, requests);
  wait_all(n);
  free_requests(n);
  check_received(n);
}

static void partitioned(int n, enum Order order) {
  EACH(i, rank == 0 ? n : 0) MPI_Psend_init(&values[i], 1, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &requests[i]);
  EACH(i, rank == 1 ? n : 0) MPI_Precv_init(&results[i], 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &requests[i]);
  MPI_Startall(n, requests);
  EACH(i, rank == 0 ? n : 0) {
    MPI_Pready(0, requests[nth(i, n, order)]);
    MPI_Wait(&requests[nth(i, n, order)], MPI_STATUS_IGNORE);
  }
  wait_all(n);
  free_requests(n);
  check_received(n);
}

static void partitioned_in_order(int n) { partitioned(n, FORWARDS); }
static void partitioned_in_reverse(int n) { partitioned(n, BACKWARDS); }

static void partitions(int n) {
  if (rank == 0) MPI_Psend_init(values, n, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, requests);
  if (rank == 1) MPI_Precv_init(results, n, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, requests);
  MPI_Start(requests);
  EACH(i, rank == 0 ? n : 0) MPI_Pready(n - 1 - i, requests[0]);
  wait_all(1);
  free_requests(1);
  check_received(n);
}

static int on_query(void* state, MPI_Status* status) { return MPI_SUCCESS; }
static int on_free(void* state) { return MPI_SUCCESS; }
static int on_cancel(void* state, int is_complete) { return MPI_SUCCESS; }

static void generalised(int n) {
  EACH(i, n) MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &requests[i]);
  EACH(i, n) MPI_Grequest_complete(requests[n - 1 - i]);
  wait_all(n);
}

// Each of these returns how many more of the requests it has completed, when `done` have been.

static int by_wait(int n, int done) { return MPI_Wait(&requests[done], MPI_STATUS_IGNORE) == MPI_SUCCESS; }
static int by_waitany(int n, int done) { return MPI_Waitany(n, requests, indices, statuses) == MPI_SUCCESS; }

static int by_waitsome(int n, int done) {
  MPI_Waitsome(n, requests, &done, indices, statuses);
  return done;
}

static int by_test(int n, int done) {
  int flag;
  MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE);
  return flag;
}

static int by_testany(int n, int done) {
  MPI_Testany(n, requests, indices, &done, statuses);
  return done;
}

static int by_testsome(int n, int done) {
  MPI_Testsome(n, requests, &done, indices, statuses);
  return done;
}

static int by_testall(int n, int done) {
  MPI_Testall(n, requests, &done, statuses);
  return done ? n : 0;
}

static void complete(int n, int (*by)(int, int)) {
  post_receives(n, 0, 1);
  MPI_Barrier(WORLD);
  start_sends(n, MPI_Isend, FORWARDS);
  for (int done = 0; done < n;) done += by(n, done);
  check_received(n);
}

static void with_wait(int n) { complete(n, by_wait); }
static void with_waitany(int n) { complete(n, by_waitany); }
static void with_waitsome(int n) { complete(n, by_waitsome); }
static void with_test(int n) { complete(n, by_test); }
static void with_testany(int n) { complete(n, by_testany); }
static void with_testsome(int n) { complete(n, by_testsome); }
static void with_testall(int n) { complete(n, by_testall); }

// Collectives

static void start_sum(int i, MPI_Comm comm) {
  MPI_Iallreduce(&values[i], &results[i], 1, MPI_INT, MPI_SUM, comm, &requests[i]);
}

static void iallreduces(int n) {
  EACH(i, n) start_sum(i, WORLD);
  wait_all(n);
  check_results(n, size);
}

static void ibcasts(int n) {
  EACH(i, n) MPI_Ibcast(rank == 0 ? &values[i] : &results[i], 1, MPI_INT, 0, WORLD, &requests[i]);
  wait_all(n);
  check_received(n);
}

static void iallreduces_on_many(int n) {
  EACH(i, n) MPI_Comm_idup(WORLD, &comms[i], &requests[i]);
  wait_all(n);
  EACH(i, n) {
    const int which = nth(i, n, rank == 0 ? FORWARDS : BACKWARDS);
    start_sum(which, comms[which]);
  }
  wait_all(n);
  EACH(i, n) MPI_Comm_free(&comms[i]);
  check_results(n, size);
}

static void persistent_collectives(int n, int takes_turns) {
  EACH(i, n) MPI_Allreduce_init(&values[i], &results[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[i]);
  EACH(i, n) {
    MPI_Start(&requests[i]);
    if (takes_turns) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  wait_all(n);
  free_requests(n);
  check_results(n, size);
}

static void persistent_together(int n) { persistent_collectives(n, 0); }
static void persistent_in_turn(int n) { persistent_collectives(n, rank == 0); }

// One-sided accesses, to the other rank's `values`.

enum Access { PUT, GET, ACCUMULATE, GET_ACCUMULATE, RPUT, RGET, RGET_ACCUMULATE };

static void access_one(enum Access access, int i, MPI_Win window) {
  int *const in = &values[i], *const out = &results[i];
  const int other = 1 - rank;
  if (access == PUT) MPI_Put(in, 1, MPI_INT, other, i, 1, MPI_INT, window);
  if (access == GET) MPI_Get(out, 1, MPI_INT, other, i, 1, MPI_INT, window);
  if (access == ACCUMULATE) MPI_Accumulate(in, 1, MPI_INT, other, i, 1, MPI_INT, MPI_MAX, window);
  if (access == GET_ACCUMULATE) MPI_Fetch_and_op(in, out, MPI_INT, other, i, MPI_MAX, window);
  if (access == RPUT) MPI_Rput(in, 1, MPI_INT, other, i, 1, MPI_INT, window, &requests[i]);
  if (access == RGET) MPI_Rget(out, 1, MPI_INT, other, i, 1, MPI_INT, window, &requests[i]);
  if (access == RGET_ACCUMULATE)
    MPI_Rget_accumulate(in, 1, MPI_INT, out, 1, MPI_INT, other, i, 1, MPI_INT, MPI_MAX, window, &requests[i]);
}

static void accesses(int n, enum Access access) {
  const int count = rank == 0 ? n : 0;
  MPI_Win window;
  MPI_Win_create(values, sizeof values, sizeof(int), MPI_INFO_NULL, WORLD, &window);
  MPI_Win_lock_all(0, window);
  EACH(i, count) access_one(access, i, window);
  if (access >= RPUT) wait_all(count);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  if (access != PUT && access != ACCUMULATE && access != RPUT) check_results(count, 1);
}

static void with_put(int n) { accesses(n, PUT); }
static void with_get(int n) { accesses(n, GET); }
static void with_accumulate(int n) { accesses(n, ACCUMULATE); }
static void with_fetch_and_op(int n) { accesses(n, GET_ACCUMULATE); }
static void with_rput(int n) { accesses(n, RPUT); }
static void with_rget(int n) { accesses(n, RGET); }
static void with_rget_accumulate(int n) { accesses(n, RGET_ACCUMULATE); }

// Files

static MPI_File open_file(MPI_Comm comm, int mode) {
  int process = getpid();
  char name[64];
  MPI_File file;
  MPI_Bcast(&process, 1, MPI_INT, 0, comm);
  snprintf(name, sizeof name, "scaling-%d.tmp", process);
  expect(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  return file;
}

static void file_accesses(int n, int are_collective) {
  MPI_File file = open_file(WORLD, MPI_MODE_DELETE_ON_CLOSE);
  EACH(i, n)
  (are_collective ? MPI_File_iwrite_at_all : MPI_File_iwrite_at)(file, (2 * i + rank) * sizeof(int), &values[i], 1,
                                                                 MPI_INT, &requests[i]);
  wait_all(n);
  EACH(i, n)
  (are_collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, (2 * i + rank) * sizeof(int), &results[i], 1,
                                                               MPI_INT, &requests[i]);
  wait_all(n);
  MPI_File_close(&file);
  check_results(n, 1);
}

static void independent_file_accesses(int n) { file_accesses(n, 0); }
static void collective_file_accesses(int n) { file_accesses(n, 1); }

// Live objects. `make` and `destroy` name the object as `it`.
#define LIVE(name, Type, make, destroy)               \
  static void name(int n) {                           \
    Type* const all = malloc(n * sizeof *all);        \
    for (Type* it = all; it < all + n; it++) make;    \
    for (Type* it = all; it < all + n; it++) destroy; \
    free(all);                                        \
  }

static void reduce_nothing(void* in, void* inout, int* count, MPI_Datatype* type) {}
static void handle_nothing(MPI_Comm* comm, int* code, ...) {}

static void make_attribute(int* key) {
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, NULL);
  MPI_Comm_set_attr(WORLD, *key, key);
}

static void destroy_attribute(int* key) {
  MPI_Comm_delete_attr(WORLD, *key);
  MPI_Comm_free_keyval(key);
}

typedef void* Address;
static Address base;

LIVE(groups, MPI_Group, MPI_Comm_group(WORLD, it), MPI_Group_free(it))
LIVE(datatypes, MPI_Datatype, MPI_Type_vector(3, 1, 2, MPI_INT, it), MPI_Type_free(it))
LIVE(operations, MPI_Op, MPI_Op_create(reduce_nothing, 1, it), MPI_Op_free(it))
LIVE(infos, MPI_Info, MPI_Info_create(it), MPI_Info_free(it))
LIVE(handlers, MPI_Errhandler, MPI_Comm_create_errhandler(handle_nothing, it), MPI_Errhandler_free(it))
LIVE(attributes, int, make_attribute(it), destroy_attribute(it))
LIVE(sessions, MPI_Session, MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, it), MPI_Session_finalize(it))
LIVE(allocations, Address, MPI_Alloc_mem(100, MPI_INFO_NULL, it), MPI_Free_mem(*it))
LIVE(windows, MPI_Win, MPI_Win_allocate(100, 1, MPI_INFO_NULL, WORLD, &base, it), MPI_Win_free(it))
LIVE(files, MPI_File, *it = open_file(WORLD, it == all + n - 1 ? MPI_MODE_DELETE_ON_CLOSE : 0), MPI_File_close(it))

static void attachments(int n) {
  MPI_Win window;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  EACH(i, n) MPI_Win_attach(window, &results[n - 1 - i], sizeof(int));
  EACH(i, n) MPI_Win_detach(window, &results[i]);
  MPI_Win_free(&window);
}

static void communicators(int n) {
  EACH(i, n) MPI_Comm_dup(WORLD, &comms[i]);
  EACH(i, n) MPI_Barrier(comms[i]);
  EACH(i, n) MPI_Comm_free(&comms[i]);
}

static const struct Kind kinds[] = {
    {"posted receives, in order", MANY, posted_in_order},
    {"posted receives, in reverse", MANY, posted_in_reverse},
    {"posted receives, any source", MANY, posted_any_source},
    {"posted receives, any tag", MANY, posted_any_tag},
    {"unexpected messages, in order", MANY, unexpected_in_order},
    {"unexpected messages, in reverse", MANY, unexpected_in_reverse},
    {"unexpected messages, any source", MANY, unexpected_any_source},
    {"unexpected messages, any source and tag", MANY, unexpected_any_tag},
    {"sends without credit, in order", SOME, no_credit_in_order},
    {"sends without credit, in reverse", SOME, no_credit_in_reverse},
    {"large sends, in order", SOME, large_in_order},
    {"large sends, in reverse", SOME, large_in_reverse},
    {"synchronous sends, in order", MANY, synchronous_in_order},
    {"synchronous sends, in reverse", MANY, synchronous_in_reverse},
    {"buffered sends, in order", MANY, buffered_in_order},
    {"buffered sends, in reverse", MANY, buffered_in_reverse},
    {"buffered sends, automatic", MANY, buffered_automatically},
    {"freed sends", MANY, freed_sends},
    {"probes", MANY, probes},
    {"matched probes", MANY, matched_probes},
    {"cancelled sends, in order", SOME, cancel_sends_in_order},
    {"cancelled sends, in reverse", SOME, cancel_sends_in_reverse},
    {"cancelled receives, in order", MANY, cancel_receives_in_order},
    {"cancelled receives, in reverse", MANY, cancel_receives_in_reverse},
    {"persistent messages", MANY, persistent_messages},
    {"partitioned requests, in order", SOME, partitioned_in_order},
    {"partitioned requests, in reverse", SOME, partitioned_in_reverse},
    {"partitions of one request", MANY, partitions},
    {"generalised requests", MANY, generalised},
    {"MPI_Wait", MANY, with_wait},
    {"MPI_Waitany", SOME, with_waitany},
    {"MPI_Waitsome", SOME, with_waitsome},
    {"MPI_Test", MANY, with_test},
    {"MPI_Testany", SOME, with_testany},
    {"MPI_Testsome", SOME, with_testsome},
    {"MPI_Testall", SOME, with_testall},
    {"collectives, MPI_Iallreduce", SOME, iallreduces},
    {"collectives, MPI_Ibcast", SOME, ibcasts},
    {"collectives, a communicator for each", SOME, iallreduces_on_many},
    {"collectives, persistent", SOME, persistent_together},
    {"collectives, persistent, one rank taking one at a time", SOME, persistent_in_turn},
    {"one-sided MPI_Put", SOME, with_put},
    {"one-sided MPI_Get", SOME, with_get},
    {"one-sided MPI_Accumulate", SOME, with_accumulate},
    {"one-sided MPI_Fetch_and_op", SOME, with_fetch_and_op},
    {"one-sided MPI_Rput", SOME, with_rput},
    {"one-sided MPI_Rget", SOME, with_rget},
    {"one-sided MPI_Rget_accumulate", SOME, with_rget_accumulate},
    {"file accesses, independent", SOME, independent_file_accesses},
    {"file accesses, collective", SOME, collective_file_accesses},
    {"live communicators", SOME, communicators},
    {"live groups", MANY, groups},
    {"live datatypes", MANY, datatypes},
    {"live operations", MANY, operations},
    {"live infos", MANY, infos},
    {"live error handlers", MANY, handlers},
    {"live attributes", SOME, attributes},
    {"live sessions", SOME, sessions},
    {"live blocks of MPI_Alloc_mem", MANY, allocations},
    {"live windows", FEW, windows},
    {"live attachments to a window", SOME, attachments},
    {"live files", 40, files},  // each takes a descriptor
};

static void barrier(int n) { EACH(i, n) MPI_Barrier(WORLD); }

static void allreduce(int n) {
  EACH(i, n) MPI_Allreduce(&values[i], &results[i], 1, MPI_INT, MPI_SUM, WORLD);
  check_results(n, size);
}

static void bcast(int n) {
  EACH(i, n) {
    if (rank == i % size) results[i] = i;
    MPI_Bcast(&results[i], 1, MPI_INT, i % size, WORLD);
  }
  check_results(n, 1);
}

static void time_for_each_rank(const char* name, void (*work)(int)) {
  double best = 1e9;
  EACH(round, 3) {
    const double seconds = time_of(work, FEW, CLOCK_MONOTONIC);
    if (seconds < best) best = seconds;
  }
  if (rank == 0) printf("| %s, %d ranks | %.2f |\n", name, size, best / FEW / size * 1e6);
}

int main(int argc, char** argv) {
  int slow = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  EACH(i, MOST) values[i] = i;
  if (size == 2) {
    slow = time_kinds(kinds, sizeof kinds / sizeof *kinds, argc, argv, rank == 0);
  } else {
    time_for_each_rank("barrier", barrier);
    time_for_each_rank("allreduce", allreduce);
    time_for_each_rank("bcast", bcast);
    time_for_each_rank("communicators", communicators);
  }
  MPI_Finalize();
  return rank == 0 && slow > 0;
}
// NOLINTEND(bugprone-macro-parentheses)
