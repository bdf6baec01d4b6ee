// pgas_latency [ITERATIONS]: blocking 8-byte rput, rget and RPC from rank 0 to the last rank, beside MPI's round trip.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <upcxx/upcxx.hpp>

// Not inlined, so that callgrind can count each loop's instructions.
template <class Operation>
[[gnu::noinline]] static double nanoseconds_of(long count, Operation operation) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) operation(i);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count;
}

template <class Operation>
static double measure(const char* name, long count, Operation operation) {
  std::array<double, 5> rounds;
  for (double& round : rounds) round = nanoseconds_of(count, operation);
  std::sort(rounds.begin(), rounds.end());
  if (name) std::printf("%-16s %10.1f ns\n", name, rounds[2]);
  return rounds[2];
}

int main(int argc, char** argv) {
  const long count = argc > 1 ? std::max(1L, std::strtol(argv[1], nullptr, 10)) : 100000;
  long wrong = 0;

  // MPI goes first, since UPC++ makes the core take the locks that threads need.
  MPI_Init(&argc, &argv);
  int self = 0, peer = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &self);
  MPI_Comm_size(MPI_COMM_WORLD, &peer);
  --peer;
  const double by_mpi = measure(self == 0 ? "MPI round trip" : nullptr, count, [&](long value) {
    if (self == 0) MPI_Send(&value, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    if (self == peer) MPI_Recv(&value, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (self == peer) MPI_Send(&value, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    if (self == 0) MPI_Recv(&value, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });

  upcxx::init();
  const auto cell = upcxx::broadcast(upcxx::new_<long>(-1), peer).wait();
  if (self == 0) {
    measure("rput", count, [&](long value) { upcxx::rput(value, cell).wait(); });
    measure("rget", count, [&](long) { wrong += upcxx::rget(cell).wait() != count - 1; });
    const auto increment = [](long value) { return value + 1; };
    const double by_rpc = measure("RPC round trip", count,
                                  [&](long value) { wrong += upcxx::rpc(peer, increment, value).wait() != value + 1; });
    std::printf("RPC over MPI     %10.2f\n", by_rpc / by_mpi);
  }
  upcxx::finalize();
  MPI_Finalize();
  return wrong != 0;
}
