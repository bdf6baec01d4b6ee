// Usage: fatal_error MISTAKE. The last rank makes it, while the others wait for that rank.
#include <string_view>

#include "support/job.hpp"

using namespace weft::test;

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  const std::string_view mistake = argv[1];
  if (mistake == "before_init") MPI_Barrier(world);

  const Job job;
  if (mistake == "truncation" && rank == 0) send_pattern(0, 1024, ranks - 1, 7);
  if (rank == ranks - 1) {
    if (mistake == "bad_rank") send_pattern(0, 1, 4321, 0);
    if (mistake == "truncation") receive_ints(256, 0, 7);
    if (mistake == "bad_tag_with_errors_abort") {
      MPI_Comm_set_errhandler(world, MPI_ERRORS_ABORT);
      send_pattern(0, 1, 0, -77);
    }
  }
  MPI_Barrier(world);
}
