// TEST_SEED=N runs one program, and TEST_SEEDS=N the first N. TEST_SECONDS=N draws new ones for that long.
#include "random_programs/program.hpp"

#include <unistd.h>

#include <random>
#include <thread>

namespace weft::test {

Program::Program(MPI_Comm comm, int seed, Scope scope)
    : comm_(comm),
      self_(ask(MPI_Comm_rank, comm)),
      size_(ask(MPI_Comm_size, comm)),
      seed_(seed),
      scope_(scope),
      common_{seed},
      own_{seed, self_, 1} {}

void Program::run(int steps) {
  for (int step = 0; step < steps; ++step) {
    dawdle();
    const int kind = common_.between(0, scope_.depth < 2 ? 24 : 20);
    if (kind < 7) exchange_messages();
    if (kind >= 7 && kind < 15) start_collective();
    if (kind == 15 || kind == 16) use_window();
    if (kind == 17) use_file();
    if (kind == 18) park_messages();
    if (kind == 19) flood();
    if (kind == 20) cancel_messages();
    if (kind == 21) run_on_part();
    if (kind == 22) run_in_threads();
    if (kind == 23) run_in_session();
    if (kind == 24 && common_.one_in(2)) spawn_children();
  }
  finish_collectives(0);
  while (!parked_.empty()) parked_.pop_front();
}

void Program::run_on_part() {
  Ints colours(size_);
  for (int& colour : colours) colour = common_.between(0, 1);
  const int key = common_.permutation(size_)[self_];
  const Comm part(MPI_Comm_split, comm_, colours[self_], key);
  Program(part, draw_seed() + colours[self_], inner_scope()).run(5);
}

void Program::run_in_threads() {
  if (ask(MPI_Query_thread) != MPI_THREAD_MULTIPLE) return;
  std::list<Comm> comms;
  std::vector<std::jthread> threads;
  for (int count = common_.between(2, 3); count > 0; --count)
    threads.emplace_back([comm = MPI_Comm(comms.emplace_back(MPI_Comm_dup, comm_)), seed = draw_seed(), this] {
      Program(comm, seed, inner_scope()).run(4);
    });
}

int Program::draw_count(int most) {
  const int bits = common_.one_in(8) ? common_.between(10, 19) : common_.between(0, 10);
  return std::min(most, common_.one_in(2) ? common_.between(0, 1 << bits) : (1 << bits) + common_.between(-1, 1));
}

// Now and then for so long that those who wait fall asleep.
void Program::dawdle() {
  if (own_.one_in(8)) std::this_thread::yield();
  if (own_.one_in(40))
    std::this_thread::sleep_for(std::chrono::microseconds(own_.one_in(20) ? 7000 : own_.between(1, 200)));
}

// Between a start and its wait, for so long that a rank which is waiting summons this one's progress thread.
void Program::compute() {
  if (own_.one_in(3)) std::this_thread::sleep_for(std::chrono::microseconds(own_.between(50, 900)));
}

namespace {

// A spawned job only follows its parent, and leaves without the harness's summary.
[[noreturn]] void follow(MPI_Comm parent) {
  int seed = 0;
  MPI_Bcast(&seed, 1, MPI_INT, 0, parent);
  Program::run_with_other_job(parent, seed, true);
  MPI_Finalize();
  std::_Exit(EXIT_SUCCESS);
}

// A session switches the locks on for good, so a job without threads first runs some programs without.
void play(int seed) {
  constexpr int seeds_without_locks = 20;
  alarm(120);
  SCOPED_TRACE("TEST_SEED=" + std::to_string(seed));
  const bool may_begin_sessions = seed >= seeds_without_locks || ask(MPI_Query_thread) == MPI_THREAD_MULTIPLE;
  Program(world, seed, {0, may_begin_sessions}).run(12);
}

}  // namespace

TEST(RandomPrograms, AgreeWithTheirSerialModels) {
  if (const auto parent = ask<MPI_Comm>(MPI_Comm_get_parent); parent != MPI_COMM_NULL) follow(parent);
  const ParkedMessages throughout(world, 0);
  const char* seconds = std::getenv("TEST_SECONDS");
  if (!seconds) {
    for (const int seed : seeds(60 / ranks)) play(seed);
    EXPECT_GE(sum_over(world, static_cast<int>(progress_thread_sleeps())), ranks > 1 ? 2 * ranks : 0);
    return;
  }
  int first = static_cast<int>(std::random_device()() >> 2), played = 0;
  MPI_Bcast(&first, 1, MPI_INT, 0, world);
  std::optional<ParkedMessages> for_a_while;
  for (const double end = MPI_Wtime() + std::stod(seconds); sum_over(world, MPI_Wtime() > end) == 0; ++played) {
    if (played % 100 == 0) for_a_while.emplace(world, first + played);
    play(first + played);
  }
  if (rank == 0) std::fprintf(stderr, "played %d programs, with %ld wake-ups\n", played, progress_thread_sleeps());
}

}  // namespace weft::test
