// Sessions, in the order that the argument names: `alone`, `before_init` or `after_finalize`.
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

}  // namespace

int main(int, char** argv) {
  const std::string order = argv[1];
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
