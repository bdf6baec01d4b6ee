// A rank's heap after start-up, a split, 100 windows, an open file and a sparse all-to-all, on nodes of 128 ranks. The
// line through its sizes in two jobs must stay under 16 MiB up to 320,000 ranks.
#include <mpi.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "simulator.hpp"

namespace {

constexpr std::array stages{"start-up", "a split", "100 windows", "an open file", "a sparse all-to-all"};
using Heaps = std::array<double, stages.size()>;

void exchange_with_two(int rank, int ranks) {
  std::vector<int> counts(ranks), starts(ranks);
  const int left = (rank + ranks - 200) % ranks, right = (rank + 200) % ranks;
  counts[left] = counts[right] = starts[right] = 1;
  std::array sent{rank, rank}, received{0, 0};
  MPI_Alltoallv(sent.data(), counts.data(), starts.data(), MPI_INT, received.data(), counts.data(), starts.data(),
                MPI_INT, MPI_COMM_WORLD);
  if (received != std::array{left, right}) std::abort();
}

void program(const std::string& path, Heaps& heaps) {
  int rank = 0, ranks = 0, stage = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto note = [&](const std::function<void()>& step) {
    heaps[stage++] = static_cast<double>(simulator::measure(weft::transport::costs_of_cards, step).heap);
  };
  MPI_Comm half;
  MPI_Win window;
  MPI_File file;
  void* base = nullptr;
  note([] { MPI_Barrier(MPI_COMM_WORLD); });
  // The keys leave no pattern that could stand for the list.
  note([&] { MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank * 37 % 101, &half); });
  note([&] {
    for (int count = 0; count < 100; ++count) MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  });
  note([&] { MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file); });
  note([&] { exchange_with_two(rank, ranks); });
}

// In a process of its own.
Heaps heaps_of_job(int ranks) {
  auto* heaps =
      static_cast<Heaps*>(mmap(nullptr, sizeof(Heaps), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const std::string path = "memory." + std::to_string(getpid());
  if (fork() == 0) {
    std::vector<int> nodes(ranks);
    for (int rank = 0; rank < ranks; ++rank) nodes[rank] = rank / 128;
    simulator::run(nodes, [&] { program(path, *heaps); });
    std::_Exit(0);
  }
  int status = 1;
  wait(&status);
  unlink(path.c_str());
  if (status != 0) std::exit(1);
  return *heaps;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  constexpr double MiB = 1 << 20, most_ranks = 320'000;
  const int few = std::stoi(arguments[1]), many = std::stoi(arguments[2]);
  const Heaps small = heaps_of_job(few), large = heaps_of_job(many);
  std::printf("MiB after            %8d %8d %8.0f ranks\n", few, many, most_ranks);
  double heap = 0;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    heap = large[stage] + (large[stage] - small[stage]) / (many - few) * (most_ranks - many);
    std::printf("%-20s %8.2f %8.2f %8.2f\n", stages[stage], small[stage] / MiB, large[stage] / MiB, heap / MiB);
  }
  return heap >= 16 * MiB;
}
