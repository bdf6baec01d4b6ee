// Shared windows are limited by memory alone. With the argument `large`, there is one of 256 MB.
#include <cstring>

#include "support/job.hpp"

using namespace weft::test;

namespace {

int* part_of(int peer, MPI_Win window) {
  MPI_Aint size = 0;
  int unit = 0, *base = nullptr;
  MPI_Win_shared_query(window, peer, &size, &unit, &base);
  return base;
}

void hold_and_read(int count, MPI_Aint bytes) {
  std::vector<Win> windows;
  windows.reserve(count);
  for (int i = 0; i < count; ++i) {
    int* base = nullptr;
    windows.emplace_back(MPI_Win_allocate_shared, bytes, 1, MPI_INFO_NULL, world, &base);
    std::fill_n(base, bytes / sizeof(int), i * ranks + rank);
  }
  MPI_Barrier(world);
  for (int i = 0; i < count; ++i) REQUIRE(part_of(right, windows[i])[bytes / sizeof(int) - 1] == i * ranks + right);
}

}  // namespace

int main(int argc, char**) {
  const Job job;
  if (argc > 1) {
    Ints values(ranks, rank);
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, values.data(), 1, MPI_INT, world);
    REQUIRE(values == sequence(0, ranks));
    hold_and_read(1, (256 << 20) / ranks);
    return 0;
  }
  hold_and_read(100'000, 64);
  const long peak = process_kibibytes("VmHWM");
  REQUIRE(sum_over(world, peak) < 512 * 1024);
  // Freed windows are used again.
  hold_and_read(100'000, 64);
  REQUIRE(process_kibibytes("VmHWM") < peak * 5 / 4);
}
