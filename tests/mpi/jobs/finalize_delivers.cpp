// Rank 1 reaches MPI_Finalize with buffered and freed sends that rank 0 has not yet begun to receive.
#include "support/job.hpp"

using namespace weft::test;

int main() {
  constexpr int backlog = 5000;
  const Ints large = pattern(0, large_count), small = sequence(0, backlog);
  Ints storage = blank(large_count + MPI_BSEND_OVERHEAD);
  const Job job;
  if (rank == 1) {
    const auto send_and_forget = [](const int* data, int count) {
      MPI_Request request = post(MPI_Isend, data, count, MPI_INT, 0, 0, world);
      MPI_Request_free(&request);
    };
    MPI_Buffer_attach(storage.data(), storage.size() * sizeof(int));
    MPI_Bsend(large.data(), large_count, MPI_INT, 0, 0, world);
    send_and_forget(large.data(), large_count);
    for (const int& value : small) send_and_forget(&value, 1);
  } else if (rank == 0) {
    sleep_milliseconds(200);
    for (int copy = 0; copy < 2; ++copy) REQUIRE(receive_ints(large_count, 1, 0) == large);
    for (int value : small) REQUIRE(receive_ints(1, 1, 0) == Ints{value});
  }
}
