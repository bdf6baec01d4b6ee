// Times messages between two ranks' device buffers, each beside the plain copies that would do the same on one GPU.
#include "support/gpu.hpp"

#include <algorithm>

#include "support/job.hpp"

using namespace weft::test;

namespace {

// The median of seven batches, in microseconds.
double time_of(int repeats, const std::function<void()>& step) {
  std::vector<double> batches(7);
  step();
  for (double& batch : batches) {
    MPI_Barrier(world);
    const double start = MPI_Wtime();
    for (int i = 0; i < repeats; ++i) step();
    batch = (MPI_Wtime() - start) / repeats * 1e6;
  }
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

// `blocks` runs of `length` ints, with as many between them.
void compare(const char* name, int blocks, int length, int repeats) {
  const int count = (2 * blocks - 1) * length;
  const Type type(MPI_Type_vector, blocks, length, 2 * length, MPI_INT);
  const Memory buffer(Kind::device, pattern(rank, count)), copy(Kind::device, blank(count));
  const double message = time_of(repeats,
                                 [&] {
                                   if (rank == 0) MPI_Send(buffer.at(), 1, type, 1, 0, world);
                                   MPI_Recv(buffer.at(), 1, type, 1 - rank, 0, world, MPI_STATUS_IGNORE);
                                   if (rank == 1) MPI_Send(buffer.at(), 1, type, 0, 0, world);
                                 }) /
                         2;
  REQUIRE(slice(buffer.contents(), count - length, length) == slice(pattern(0, count), count - length, length));
  const double copies = time_of(repeats, [&] {
    if (rank != 0) return;
    for (int start = 0; start < count; start += 2 * length)
      gpu::start_copy(copy.at<int>(start), buffer.at<int>(start), length * sizeof(int));
    gpu::wait();
  });
  if (rank == 0) std::printf("%-28s %12.2f %12.2f %8.2f\n", name, message, copies, copies / message);
}

}  // namespace

int main() {
  const Job job;
  REQUIRE(ranks == 2 && vendor() != Vendor::none);
  if (rank == 0) std::printf("%-28s %12s %12s %8s\n", "one way", "message (us)", "copies (us)", "ratio");
  compare("8 bytes", 1, 2, 200);
  compare("1 MiB", 1, 1 << 18, 50);
  compare("64 MiB", 1, 16 << 20, 5);
  compare("halo of 4096 x 64 bytes", 4096, 16, 5);
}
