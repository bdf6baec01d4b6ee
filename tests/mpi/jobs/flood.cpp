// Usage: flood MESSAGES MEBIBYTES
// Memory stays below that though rank 1 sends so many messages of 1 KiB, while for three seconds rank 0 only probes for
// another tag.
#include "support/job.hpp"

using namespace weft::test;

int main(int, char** argv) {
  constexpr int count = 256;
  const int messages = std::stoi(argv[1]);
  const Job job;
  int message[count]{};
  if (rank == 1) {
    for (int number = 0; number < messages; ++number) {
      message[0] = message[count - 1] = number;
      MPI_Send(message, count, MPI_INT, 0, 0, world);
    }
  } else {
    for (const double end = MPI_Wtime() + 3; MPI_Wtime() < end;) REQUIRE(!message_waits(1));
    for (int number = 0; number < messages; ++number) {
      MPI_Recv(message, count, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
      REQUIRE(message[0] == number && message[count - 1] == number);
    }
  }
  REQUIRE(process_kibibytes("VmHWM") < std::stol(argv[2]) * 1024);
}
