// A floating-point sum has the same bits on every rank, however the ranks are delayed. Prints a digest of the bits,
// so that two runs can be compared.
#include <unistd.h>

#include <cmath>
#include <random>
#include <string_view>

#include "support/collective_forms.hpp"
#include "support/job.hpp"

using namespace weft::test;

namespace {

// Both signs, and magnitudes so far apart that any regrouping changes the rounding.
std::vector<double> terms_of(int process, int count) {
  std::vector<double> terms;
  for (int bits : pattern(process, count))
    terms.push_back(std::ldexp(bits / 3.0, bits % 61 - 30) * (bits & 64 ? -1 : 1));
  return terms;
}

}  // namespace

int main() {
  const Job job;
  std::random_device differs_between_runs;
  std::string digests;
  for (int count : {1, 5, 100, 3000, 70'000})
    for (Form form : forms) {
      const std::vector<double> terms = terms_of(rank, count);
      std::vector<double> sums(count);
      usleep(differs_between_runs() % 1000);
      allreduce(form, terms.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, world).run();

      const std::uint64_t digest =
          std::hash<std::string_view>()({reinterpret_cast<char*>(sums.data()), count * sizeof(double)});
      std::uint64_t first_ranks_digest = digest;
      MPI_Bcast(&first_ranks_digest, 1, MPI_UINT64_T, 0, world);
      REQUIRE(digest == first_ranks_digest);
      digests += std::to_string(digest);
    }
  if (rank == 0) std::printf("%zx\n", std::hash<std::string>()(digests));
}
