// With more ranks than cores, a library that spins takes minutes over this. The test's timeout is the bound.
#include "support/job.hpp"

using namespace weft::test;

int main() {
  const Job job;
  for (int round = 0; round < 10'000; ++round) REQUIRE(sum_over(world, round) == round * ranks);
}
