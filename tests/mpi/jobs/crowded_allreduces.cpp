// With more ranks than cores, a library that spins takes minutes over this. The test's timeout is the bound.
#include <sched.h>

#include "support/job.hpp"

using namespace weft::test;

int main() {
  cpu_set_t before, after;
  sched_getaffinity(0, sizeof before, &before);
  const Job job;
  for (int round = 0; round < 10'000; ++round) REQUIRE(sum_over(world, round) == round * ranks);
  // The ranks were spread over the cores, and must be no more bound than they were.
  sched_getaffinity(0, sizeof after, &after);
  REQUIRE(CPU_EQUAL(&before, &after));
}
