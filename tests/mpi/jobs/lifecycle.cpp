// Usage: lifecycle RANKS THREAD_LEVEL, with levels numbered from 0. Checks what holds before, during and after MPI.
#include "support/job.hpp"

using namespace weft::test;

namespace {

Ints state() { return {ask(MPI_Initialized), ask(MPI_Finalized)}; }

void check_calls_that_need_no_init() {
  int major = 0;
  ask(MPI_Get_version, &major);
  REQUIRE(major == MPI_VERSION);
  REQUIRE(!error_text(MPI_ERR_TAG).empty());
  const Info info(MPI_Info_create);
  MPI_Info_set(info, "key", "value");
  REQUIRE(info_value(info, "key") == "value");
}

Ints callbacks_run;

int on_finalize(MPI_Comm, int, void* number, void*) {
  REQUIRE(state() == Ints{1, 0});
  REQUIRE(sum_over(world, 1) == ranks);
  callbacks_run.push_back(*static_cast<int*>(number));
  return MPI_SUCCESS;
}

void call_back_at_finalize(int* number) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, number);
  MPI_Comm_free_keyval(&key);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  const int level = levels[std::stoi(argv[2])];

  REQUIRE(state() == Ints{0, 0});
  check_calls_that_need_no_init();
  REQUIRE(ask(MPI_Init_thread, &argc, &argv, level) == level);
  locate_in_world();
  REQUIRE(state() == Ints{1, 0});
  REQUIRE(ask(MPI_Query_thread) == level);
  REQUIRE(ranks == std::stoi(argv[1]));
  REQUIRE(sum_over(world, rank) == ranks * (ranks - 1) / 2);

  int numbers[] = {1, 2, 3};
  for (int& number : numbers) call_back_at_finalize(&number);
  MPI_Finalize();
  REQUIRE(callbacks_run == Ints{3, 2, 1});
  REQUIRE(state() == Ints{1, 1});
  check_calls_that_need_no_init();
}
