// Whole jobs, chosen by name: orders of starting beside MPI, and misuses that must end with a message.
#include <mpi.h>

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <thread>
#include <upcxx/upcxx.hpp>

namespace {

using upcxx::rank_me;
using upcxx::rank_n;

int sum_by_mpi() {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int sum_by_upcxx() { return upcxx::reduce_all(1, upcxx::op_fast_add).wait(); }

// An RPC that arrives during MPI calls must wait for UPC++'s own progress.
void use_both() {
  static int calls = 0;
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  UPCXX_ASSERT_ALWAYS(rank == rank_me() && sum_by_mpi() == rank_n());
  upcxx::rpc_ff((rank + 1) % rank_n(), [](const std::string&) { ++calls; }, std::string(100000, 'x'));
  const upcxx::future<int> sum = upcxx::reduce_all(1, upcxx::op_fast_add);
  for (int round = 0; round < 20; ++round) UPCXX_ASSERT_ALWAYS(sum_by_mpi() == rank_n() && calls == 0);
  UPCXX_ASSERT_ALWAYS(sum.wait() == rank_n());
  while (calls == 0) upcxx::progress();  // NOLINT(bugprone-infinite-loop): it runs the RPC
}

// More than a rank may have waiting at its target, while that runs none of them.
void flood(int target, void (*wait_for_sender)()) {
  constexpr int count = 6000;
  static int calls = 0;
  const int expected = calls + (rank_me() == target ? count * (rank_n() - 1) : 0);
  MPI_Barrier(MPI_COMM_WORLD);
  const std::string text(5000, 't');
  for (int i = 0; rank_me() != target && i < count; ++i)
    upcxx::rpc_ff(
        target, [](const std::string&) { ++calls; }, text);
  wait_for_sender();
  while (calls < expected) upcxx::progress();  // NOLINT(bugprone-infinite-loop): it runs the RPCs
}

void barrier_in_internal_progress() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; !is_done; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE))
    upcxx::progress(upcxx::progress_level::internal);
}

upcxx::global_ptr<int> of_rank_zero() { return upcxx::broadcast(upcxx::new_<int>(), 0).wait(); }

// Only a network card can serve a rank that is stopped. The bytes lie on both sides of a registered block's end.
void reach_a_stopped_rank() {
  upcxx::init();
  constexpr std::size_t mebibyte = (1 << 20) / sizeof(int), count = 4 * mebibyte;
  const auto all = upcxx::broadcast(rank_me() == 0 ? upcxx::new_array<int>(66 * mebibyte) : nullptr, 0).wait();
  const upcxx::global_ptr<int> far = all + 62 * mebibyte;
  const int pid = upcxx::broadcast(getpid(), 0).wait();
  std::vector<int> values(count), read(count);
  std::iota(values.begin(), values.end(), 5);
  if (rank_me() == 1) upcxx::rget(far, read.data(), count).wait();
  upcxx::barrier();
  // A last packet of the barrier may still be on its way.
  if (rank_me() == 0 && usleep(300'000) == 0) raise(SIGSTOP);
  if (rank_me() == 1) {
    for (std::string state; state != "T"; usleep(1000))
      std::ifstream("/proc/" + std::to_string(pid) + "/stat") >> state >> state >> state;
    upcxx::rput(values.data(), far, count).wait();
    upcxx::rget(far, read.data(), count).wait();
    UPCXX_ASSERT_ALWAYS(read == values && upcxx::rget(far + 7).wait() == 12);
    kill(pid, SIGCONT);
  }
  upcxx::barrier();
  UPCXX_ASSERT_ALWAYS(rank_me() != 0 || std::equal(values.begin(), values.end(), far.local()));
  upcxx::finalize();
}

void read_past_the_heap() {
  const upcxx::global_ptr<int> cell = of_rank_zero();
  if (rank_me() == 1) upcxx::rget(cell + (std::ptrdiff_t{1} << 30)).wait();
}

const std::map<std::string, void (*)()> whole_jobs{
    {"mpi_first",
     [] {
       MPI_Init(nullptr, nullptr);
       upcxx::init();
       use_both();
       MPI_Finalize();
       UPCXX_ASSERT_ALWAYS(sum_by_upcxx() == rank_n());
       upcxx::finalize();
     }},
    {"upcxx_first",
     [] {
       upcxx::init();
       upcxx::init();
       upcxx::finalize();
       MPI_Init(nullptr, nullptr);
       use_both();
       const int size = rank_n();
       upcxx::finalize();
       UPCXX_ASSERT_ALWAYS(!upcxx::initialized() && sum_by_mpi() == size);
       MPI_Finalize();
     }},
    {"one_after_the_other",
     [] {
       MPI_Init(nullptr, nullptr);
       const int size = sum_by_mpi();
       MPI_Finalize();
       for (int round = 0; round < 2; ++round) {
         upcxx::init();
         UPCXX_ASSERT_ALWAYS(sum_by_upcxx() == size);
         upcxx::finalize();
       }
     }},
    {"fails_afterwards",
     [] {
       upcxx::init();
       const bool fails = rank_me() == 0;
       upcxx::finalize();
       if (fails) std::exit(3);
     }},
    {"reach_a_stopped_rank", reach_a_stopped_rank},
    {"floods_without_progress",
     [] {
       MPI_Init(nullptr, nullptr);
       upcxx::init();
       flood(0, [] { sum_by_mpi(); });
       flood(1, barrier_in_internal_progress);
       upcxx::finalize();
       MPI_Finalize();
     }},
    {"before_init", [] { upcxx::new_<int>(); }},
};

const std::map<std::string, void (*)()> misuses{
    {"null_pointer", [] { upcxx::rput(1, upcxx::global_ptr<int>()).wait(); }},
    {"past_the_heap", read_past_the_heap},
    {"past_a_far_heap", read_past_the_heap},
    {"far_pointer_as_local", [] { of_rank_zero().local(); }},
    {"private_pointer", [] { upcxx::to_global_ptr(&errno); }},
    {"foreign_delete", [] { upcxx::delete_(of_rank_zero()); }},
    {"double_delete",
     [] {
       const auto cell = upcxx::new_<int>();
       upcxx::delete_(cell), upcxx::delete_(cell);
     }},
    {"wait_in_callback", [] { upcxx::rpc(0, [] { upcxx::make_future().wait(); }).wait(); }},
    {"barrier_in_callback", [] { upcxx::rpc(0, [] { upcxx::barrier(); }).wait(); }},
    {"barrier_without_master", [] { std::thread([] { upcxx::barrier(); }).join(); }},
    {"no_such_rank", [] { upcxx::rpc_ff(2, [] {}); }},
    {"promise_fulfilled_twice", [] { upcxx::promise<>().fulfill_anonymous(2); }},
    {"unkept_promise", [] { upcxx::promise<>().get_future().wait(); }},
    {"failed_assertion", [] { UPCXX_ASSERT(rank_n() == 1, "there are " << rank_n()); }},
};

}  // namespace

int main(int, char** argv) {
  if (whole_jobs.count(argv[1])) return whole_jobs.at(argv[1])(), 0;
  upcxx::init();
  misuses.at(argv[1])();
  upcxx::finalize();
}
