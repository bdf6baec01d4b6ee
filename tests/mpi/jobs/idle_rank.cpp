// Ranks that wait five seconds in a receive take little CPU time and little memory.
#include <ctime>

#include "support/job.hpp"

using namespace weft::test;

int main() {
  const Job job;
  MPI_Barrier(world);
  if (rank == 0) {
    sleep_milliseconds(5000);
    for (int peer = 1; peer < ranks; ++peer) send_pattern(peer, 1, peer, 0);
    return 0;
  }
  const std::clock_t start = std::clock();
  REQUIRE(receive_ints(1, 0, 0) == pattern(rank, 1));
  const double cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const long peak_kibibytes = process_kibibytes("VmHWM");
  std::printf("rank %d: %.3f s of CPU time, %ld KiB resident at most\n", rank, cpu_seconds, peak_kibibytes);
  std::fflush(stdout);
  REQUIRE(cpu_seconds < 0.25);
  REQUIRE(peak_kibibytes < 8 * 1024);
}
