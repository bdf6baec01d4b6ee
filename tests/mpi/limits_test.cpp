// Very many, or very large. Runs on two ranks.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/harness.hpp"

namespace weft::test {
namespace {

// A message and a collective, which only this communicator can carry.
bool works(MPI_Comm comm, int number) {
  int value = number + rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, right, 0, left, 0, comm, MPI_STATUS_IGNORE);
  return sum_over(comm, value) == 2 * number + 1 && value == number + left;
}

TEST(Limits, AHundredThousandCommunicatorsAtOnce) {
  std::vector<Comm> comms;
  while (comms.size() < 100'000) comms.emplace_back(MPI_Comm_dup, world);
  for (int i = 0; i < std::ssize(comms); ++i) ASSERT_TRUE(works(comms[i], i)) << i;
}

TEST(Limits, TwoHundredThousandCommunicatorsInTurn) {
  for (int i = 0; i < 200'000; ++i) {
    const Comm comm(MPI_Comm_dup, world);
    ASSERT_TRUE(i % 100 != 99 || works(comm, i)) << i;
  }
}

TEST(Limits, TheLastOfAHundredThousandSendsCanBeReceivedFirst) {
  constexpr int messages = 100'000, count = 256;
  const Ints values = sequence(0, messages + count);
  const auto tag = [](int message) { return message == messages - 1; };
  if (rank == 1) {
    Requests sends;
    for (int i = 0; i < messages; ++i) sends.push_back(post(MPI_Isend, &values[i], count, MPI_INT, 0, tag(i), world));
    wait_for_all(sends);
    return;
  }
  EXPECT_INTS(receive_ints(count, 1, 1), slice(values, messages - 1, count));
  for (int i = 0; i < messages - 1; ++i) EXPECT_INTS(receive_ints(count, 1, 0), slice(values, i, count));
}

// A range of addresses that is one small file mapped over and over, except for private pages at its end.
class FoldedBuffer {
 public:
  static constexpr MPI_Count window = 4 << 20, folded = MPI_Count{1} << 31, tail = 4096, bytes = folded + tail;

  FoldedBuffer() {
    const int file = memfd_create("folded", 0);
    EXPECT_EQ(ftruncate(file, window), 0);
    for (MPI_Count offset = 0; offset < folded; offset += window)
      EXPECT_NE(mmap(data + offset, window, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0), MAP_FAILED);
    close(file);
  }
  ~FoldedBuffer() { munmap(data, bytes); }

  int* ints_at(MPI_Count offset) const { return reinterpret_cast<int*>(data + offset); }

  char* const data = static_cast<char*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
};

TEST(Limits, OneMessageOfMoreThanTwoGibibytes) {
  const FoldedBuffer buffer;
  const Ints body = pattern(1, buffer.window / sizeof(int)), tail = pattern(2, buffer.tail / sizeof(int));
  if (rank == 1) {
    std::copy(body.begin(), body.end(), buffer.ints_at(0));
    std::copy(tail.begin(), tail.end(), buffer.ints_at(buffer.folded));
    MPI_Send_c(buffer.data, buffer.bytes, MPI_BYTE, 0, 0, world);
    return;
  }
  const auto status = ask<MPI_Status>(MPI_Recv_c, buffer.data, buffer.bytes, MPI_BYTE, 1, 0, world);
  EXPECT_EQ(ask<MPI_Count>(MPI_Get_count_c, &status, MPI_BYTE), buffer.bytes);
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_BYTE), MPI_UNDEFINED);
  EXPECT_INTS(Ints(buffer.ints_at(0), buffer.ints_at(buffer.window)), body);
  EXPECT_INTS(Ints(buffer.ints_at(buffer.folded), buffer.ints_at(buffer.bytes)), tail);
}

}  // namespace
}  // namespace weft::test
