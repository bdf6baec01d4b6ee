// MPI and UPC++ in one program. Ranks claim pieces of an integral from a UPC++ counter, and MPI adds up the results.
//
//     upcxx -O mpi_and_upcxx.cpp -o mpi_and_upcxx && mpiexec -n 4 ./mpi_and_upcxx
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <upcxx/upcxx.hpp>

constexpr int pieces = 200, steps_per_piece = 5000;

// Of 4 / (1 + x^2), which comes to pi between 0 and 1.
static double integrate(int piece) {
  constexpr double width = 1.0 / (pieces * steps_per_piece);
  double sum = 0;
  for (int step = 0; step < steps_per_piece; ++step) {
    const double x = (piece * steps_per_piece + step + 0.5) * width;
    sum += 4 / (1 + x * x) * width;
  }
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  upcxx::init();  // a process has the same rank in both

  upcxx::global_ptr<int> next_piece = upcxx::rank_me() == 0 ? upcxx::new_<int>(0) : nullptr;
  MPI_Bcast(&next_piece, sizeof next_piece, MPI_BYTE, 0, MPI_COMM_WORLD);

  upcxx::atomic_domain<int> counters({upcxx::atomic_op::fetch_inc});
  double pi = 0;
  for (int piece; (piece = counters.fetch_inc(next_piece, std::memory_order_relaxed).wait()) < pieces;)
    pi += integrate(piece);
  // Rank 0 may wait here while the others still use its counter.
  MPI_Allreduce(MPI_IN_PLACE, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  if (upcxx::rank_me() == 0) {
    std::printf("pi is %.10f\n", pi);
    upcxx::delete_(next_piece);
  }
  counters.destroy();
  upcxx::finalize();
  MPI_Finalize();
  return std::abs(pi - M_PI) > 1e-10;
}
