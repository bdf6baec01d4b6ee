// Sessions and spawned jobs, each of which runs a program of its own.
#include <filesystem>
#include <thread>

#include "random_programs/program.hpp"

namespace weft::test {

void Program::run_in_session() {
  if (!scope_.may_begin_sessions) return;
  const Ints members = members_of(comm_);
  const auto play = [&members, seed = draw_seed(), scope = inner_scope()] {
    auto session = ask<MPI_Session>(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
    {
      const Group all(MPI_Group_from_session_pset, session, "mpi://WORLD");
      const Group group(MPI_Group_incl, all, members.size(), members.data());
      const Comm comm(MPI_Comm_create_from_group, group, std::to_string(seed).c_str(), MPI_INFO_NULL,
                      MPI_ERRORS_ARE_FATAL);
      Program(comm, seed, scope).run(3);
    }
    MPI_Session_finalize(&session);
  };
  if (common_.one_in(2)) return play();
  const std::jthread second_thread(play);
  for (int step = 0; step < 3; ++step) exchange_messages();
}

void Program::spawn_children() {
  if (scope_.depth > 0) return;
  const int count = common_.between(1, 3), root = draw_rank();
  int seed = draw_seed();
  std::string flag = "--thread-multiple";
  char* arguments[] = {ask(MPI_Query_thread) == MPI_THREAD_MULTIPLE ? flag.data() : nullptr, nullptr};
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments, count, MPI_INFO_NULL, root, comm_,
                 &children, MPI_ERRCODES_IGNORE);
  MPI_Bcast(&seed, 1, MPI_INT, self_ == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
  run_with_other_job(children, seed, false);
}

// A child's exit status means nothing once it has disconnected, so its failures are told before.
void Program::run_with_other_job(MPI_Comm other, int seed, bool is_child) {
  {
    const Comm merged(MPI_Intercomm_merge, other, is_child == (seed % 2 == 0));
    Program program(merged, seed, {.depth = 1, .may_begin_sessions = false});
    program.exchange_messages();
    program.run(3);
  }
  EXPECT_EQ(sum_over(other, testing::Test::HasFailure()), 0) << "ranks of the other job have failed";
  MPI_Comm_disconnect(&other);
}

}  // namespace weft::test
