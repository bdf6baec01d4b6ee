// Sessions, in the order that the argument names: `alone`, `before_init` or `after_finalize`. Other arguments name the
// scenes in `main`.
#include <atomic>
#include <thread>

#include "support/job.hpp"

using namespace weft::test;

namespace {

MPI_Session begin() { return ask<MPI_Session>(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_RETURN); }

Comm communicator_of(MPI_Group group, const char* tag) {
  return Comm(MPI_Comm_create_from_group, group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
}

void check_process_sets(MPI_Session session) {
  std::vector<std::string> names(ask(MPI_Session_get_num_psets, session, MPI_INFO_NULL));
  for (int n = 0; n < std::ssize(names); ++n) {
    char name[MPI_MAX_PSET_NAME_LEN];
    int length = sizeof name;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name);
    names[n].assign(name, length - 1);
  }
  REQUIRE(names == std::vector<std::string>{"mpi://WORLD", "mpi://SELF"});
  REQUIRE(info_value(Info(MPI_Session_get_pset_info, session, "mpi://SELF"), "mpi_size") == "1");
  MPI_Group none = MPI_GROUP_NULL;
  REQUIRE(ask(MPI_Error_class, MPI_Group_from_session_pset(session, "mpi://MOON", &none)) == MPI_ERR_ARG);
}

void use(MPI_Session session) {
  check_process_sets(session);
  const Group all(MPI_Group_from_session_pset, session, "mpi://WORLD");
  const int size = ask(MPI_Group_size, all), own = ask(MPI_Group_rank, all), first = 0;
  REQUIRE(size == std::stoi(std::getenv("MPI_LOCALNRANKS")));
  REQUIRE(sum_over(communicator_of(all, "all"), own) == size * (size - 1) / 2);
  if (size == 1) return;

  const Group leader(MPI_Group_incl, all, 1, &first), others(MPI_Group_excl, all, 1, &first);
  if (own > 0) REQUIRE(sum_over(communicator_of(others, "others"), 1) == size - 1);
  const Comm between(MPI_Intercomm_create_from_groups, own == 0 ? leader : others, 0, own == 0 ? others : leader, 0,
                     "between", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
  REQUIRE(sum_over(between, 1) == (own == 0 ? size - 1 : 1));
}

void use_world() {
  const Job job;
  REQUIRE(sum_over(world, 1) == ranks);
}

void use_briefly() {
  MPI_Session session = begin();
  use(session);
  MPI_Session_finalize(&session);
}

// The first session switches the locks on, most likely while the main thread is copying a message.
template <class Start>
void pass_messages_while(MPI_Comm comm, Start second_thread) {
  const int own = ask(MPI_Comm_rank, comm), size = ask(MPI_Comm_size, comm), from = (own + size - 1) % size;
  const Ints large = pattern(own, 16 * large_count);
  Ints received = blank(large.size());
  std::atomic<bool> is_done = false;
  const std::jthread thread([&] {
    sleep_milliseconds(30);
    second_thread();
    is_done = true;
  });
  for (int round = 0; round % 4 != 0 || sum_over(comm, is_done) < size; ++round) {
    int heard = untouched;
    Requests requests{post(MPI_Irecv, received.data(), received.size(), MPI_INT, from, 0, comm),
                      post(MPI_Irecv, &heard, 1, MPI_INT, from, 1, comm),
                      post(MPI_Isend, large.data(), large.size(), MPI_INT, (own + 1) % size, 0, comm),
                      post(MPI_Isend, &round, 1, MPI_INT, (own + 1) % size, 1, comm)};
    wait_for_all(requests);
    REQUIRE(heard == round);
  }
  REQUIRE(received == pattern(from, received.size()));
}

void begin_on_second_thread() {
  ask(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_FUNNELED);
  pass_messages_while(world, use_briefly);
  MPI_Finalize();
}

void init_on_second_thread() {
  MPI_Session session = begin();
  pass_messages_while(communicator_of(Group(MPI_Group_from_session_pset, session, "mpi://WORLD"), "main"), use_world);
  MPI_Session_finalize(&session);
}

// Rank 0 is in MPI_Finalize by the time its thread begins, and the others' threads need that one.
void begin_during_finalize() {
  std::jthread thread;
  const Job job;
  thread = std::jthread([] {
    sleep_milliseconds(100);
    use_briefly();
  });
  if (rank > 0) thread.join();
}

void begin_on_one_rank() {
  const Job job;
  if (rank > 0) return;
  MPI_Session session = begin();
  MPI_Session_finalize(&session);
}

// Rank 0 fails after its session, while the others end or, if `are_others_waiting`, wait for it.
int fail_after_session(bool are_others_waiting) {
  MPI_Session session = begin();
  const int own = ask(MPI_Group_rank, Group(MPI_Group_from_session_pset, session, "mpi://WORLD"));
  MPI_Session_finalize(&session);
  if (own > 0 && are_others_waiting)
    communicator_of(Group(MPI_Group_from_session_pset, begin(), "mpi://WORLD"), "without rank 0");
  return own == 0 ? 3 : 0;
}

}  // namespace

int main(int, char** argv) {
  const std::string order = argv[1];
  if (order.starts_with("fail")) return fail_after_session(order == "fail_early");
  for (const auto& [name, scene] : {std::pair{"second_thread", &begin_on_second_thread},
                                    {"init_on_second_thread", &init_on_second_thread},
                                    {"during_finalize", &begin_during_finalize},
                                    {"one_rank", &begin_on_one_rank}}) {
    if (order != name) continue;
    scene();
    return 0;
  }
  if (order == "after_finalize") use_world();
  for (int round = 0; round < 2; ++round) {
    MPI_Session first = begin(), second = begin();
    REQUIRE(ask(MPI_Initialized) == (order == "after_finalize" || (order == "before_init" && round == 1)));
    use(first);
    MPI_Session_finalize(&first);
    REQUIRE(first == MPI_SESSION_NULL);
    if (order == "before_init" && round == 0) use_world();
    use(second);
    MPI_Session_finalize(&second);
  }
}
