// One or two ranks, or with the argument "hosts" perhaps a whole host, are killed at moments that TEST_SEED draws, in
// the middle of mixed traffic. The others must shrink, and every call that succeeds must give the right values.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <numeric>
#include <random>
#include <thread>

#include "tolerant_job.hpp"

namespace weft::test {
namespace {

using Clock = std::chrono::steady_clock;

bool are_all(const std::vector<int>& values, int expected) {
  return std::count(values.begin(), values.end(), expected) == std::ssize(values);
}

bool count_in_window(MPI_Comm comm, int count) {
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  if (MPI_Win_allocate(count * MPI_Aint{sizeof(int)}, 1, MPI_INFO_NULL, comm, &own, &window) != MPI_SUCCESS)
    return false;
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const std::vector<int> ones(count, 1);
  int errors = 0;
  for (int target = 0; target < size_of(comm) && errors == 0; ++target) {
    if ((errors = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window)) != MPI_SUCCESS) break;
    errors = MPI_Accumulate(ones.data(), count, MPI_INT, target, 0, count, MPI_INT, MPI_SUM, window);
    errors |= MPI_Win_unlock(target, window);
  }
  if (errors == 0 && (errors = MPI_Barrier(comm)) == 0) CHECK(are_all({own, own + count}, size_of(comm)));
  return MPI_Win_free(&window) == MPI_SUCCESS && errors == 0;
}

// Returns whether it succeeded here.
bool take_step(MPI_Comm comm, std::mt19937& random) {
  const int members = size_of(comm), own = rank_in(comm), count = 1 << random() % 19, root = random() % members;
  std::vector<int> out(count, own + 1), in(count);
  const auto gives = [&](int code, const std::vector<int>& values, int expected) {
    CHECK(code == MPI_SUCCESS ? are_all(values, expected) : code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED);
    return code == MPI_SUCCESS;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  switch (random() % 7) {
    case 0:
      return gives(MPI_Sendrecv(out.data(), count, MPI_INT, (own + root) % members, 0, in.data(), count, MPI_INT,
                                (own + members - root) % members, 0, comm, MPI_STATUS_IGNORE),
                   in, (own + members - root) % members + 1);
    case 1:
      return gives(MPI_Allreduce(out.data(), in.data(), count, MPI_INT, MPI_SUM, comm), in,
                   members * (members + 1) / 2);
    case 2: return gives(MPI_Bcast(out.data(), count, MPI_INT, root, comm), out, root + 1);
    case 3:
      MPI_Iallreduce(out.data(), in.data(), count, MPI_INT, MPI_MAX, comm, &request);
      return gives(MPI_Wait(&request, MPI_STATUS_IGNORE), in, members);
    case 4:
      out.assign(static_cast<std::size_t>(count / members) * members, root);
      in.resize(out.size());
      return gives(MPI_Alltoall(out.data(), count / members, MPI_INT, in.data(), count / members, MPI_INT, comm), in,
                   root);
    case 5: return count_in_window(comm, count);
    default:
      if (MPI_Barrier(comm) != MPI_SUCCESS) return false;
      MPI_Comm copy = MPI_COMM_NULL;
      return MPI_Comm_split(comm, own % 2, 0, &copy) == MPI_SUCCESS && MPI_Comm_free(&copy) == MPI_SUCCESS;
  }
}

struct Fate {
  int survivors = ranks;
  Clock::time_point last_death;
};

// The ranks of a test share a clock.
Fate draw_fate(std::mt19937& random, bool may_kill_host) {
  Clock::time_point start = Clock::now();
  MPI_Bcast(&start, sizeof start, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  // The first host is the launcher's.
  int first_here = rank, is_doomed = rank == order[0];
  MPI_Bcast(&first_here, 1, MPI_INT, 0, host);
  const bool is_host_drawn = may_kill_host && random() % 2 == 0, kills_host = is_host_drawn && first_here != 0;
  if (kills_host) MPI_Allreduce(MPI_IN_PLACE, &is_doomed, 1, MPI_INT, MPI_MAX, host);
  const auto first = std::chrono::microseconds(random() % 100'000);
  const auto second = first + std::chrono::microseconds(random() % 2 ? random() % 3000 : 0);
  if (!is_host_drawn && second > first) is_doomed |= rank == order[1];
  int deaths = 0;
  MPI_Allreduce(&is_doomed, &deaths, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (is_doomed)
    std::thread([=, supervisor = getppid()] {
      std::this_thread::sleep_until(start + (rank == order[0] ? first : second));
      kill(kills_host ? supervisor : getpid(), SIGKILL);
    }).detach();
  return {ranks - deaths, start + second};
}

}  // namespace
}  // namespace weft::test

int main(int count, char**) {
  using namespace weft::test;
  const Job job;
  const char* const seed = std::getenv("TEST_SEED");
  std::mt19937 random(seed ? std::stoi(seed) : 0);
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const Fate fate = draw_fate(random, count > 1);
  for (const unsigned base = random(); size_of(comm) > fate.survivors; shrink(comm)) {
    random.seed(base + size_of(comm));
    while (take_step(comm, random)) continue;
    MPIX_Comm_revoke(comm);
  }
  const std::chrono::duration<double> delay = Clock::now() - fate.last_death;
  CHECK(size_of(comm) == fate.survivors);
  random.seed(ranks);
  for (int step = 0; step < 10; ++step) CHECK(take_step(comm, random));
  if (rank_in(comm) == 0)
    std::printf("recovered %.3f s after the last failure, with %d ranks\n", delay.count(), fate.survivors);
}
