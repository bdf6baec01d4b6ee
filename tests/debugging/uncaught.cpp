// Rank 1 throws an exception that nothing catches.

#include <mpi.h>
#include <sys/resource.h>

#include <stdexcept>

namespace solver {

template <class Value>
struct Grid {
  [[gnu::noinline]] Value at(int index) const {
    if (index > 0) throw std::out_of_range("no such cell");  // the throw
    return cell;
  }
  Value cell{};
};

}  // namespace solver

int main() {  // NOLINT(bugprone-exception-escape)
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  int rank = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int value = solver::Grid<int>().at(rank);
  return MPI_Finalize() + value;
}
