// Communication moves while its rank is outside MPI. Such a rank comes back only when a file shows that the others have
// finished, so no test depends on how long that takes.
#include <unistd.h>

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/collective_forms.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

// Of ints: eager, pushed through a ring, pushed through a socket, and beyond every buffer.
constexpr int counts[] = {4000, 20'000, 200'000, 3'000'000};

class Progress : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "weft-progress-XXXXXX";
    ASSERT_TRUE(rank != 0 || mkdtemp(name.data()));
    MPI_Bcast(name.data(), std::ssize(name), MPI_CHAR, 0, world);
    folder = name;
  }
  void TearDown() override {
    MPI_Barrier(world);
    if (rank == 0) fs::remove_all(folder);
  }

  static void stay_away_until(const std::function<bool()>& condition) {
    for (int waited = 0; !condition(); ++waited) {
      ASSERT_LT(waited, 40'000) << "nothing moves while this rank is away";
      sleep_milliseconds(1);
    }
  }

  // All ranks but the last stay outside MPI until that has done `work`.
  void last_alone(const std::function<void()>& work) {
    const fs::path sign = folder / std::to_string(++signs_);
    if (rank != last) return stay_away_until([&] { return fs::exists(sign); });
    work();
    std::ofstream{sign};
  }
  void last_finishes_first(Requests& requests) {
    last_alone([&] { wait_for_all(requests); });
    wait_for_all(requests);
  }

  // One message, whose sender has every other int of its buffer if it is `scattered`.
  template <class Send>
  void pass(Send send, int from, int to, int count, bool is_scattered) {
    const Type every_other(MPI_Type_vector, count, 1, 2, MPI_INT);
    const Ints values = pattern(count, count);
    Ints sent(2 * count), received = blank(count);
    for (int i = 0; i < count; ++i) sent[is_scattered ? 2 * i : i] = values[i];
    Requests requests;
    if (rank == to) requests.push_back(post(MPI_Irecv, received.data(), count, MPI_INT, from, 0, world));
    if (rank == from)
      requests.push_back(is_scattered ? post(send, sent.data(), 1, every_other, to, 0, world)
                                      : post(send, sent.data(), count, MPI_INT, to, 0, world));
    last_finishes_first(requests);
    EXPECT_INTS(received, rank == to ? values : blank(count));
  }

  const int last = ranks - 1;
  fs::path folder;

 private:
  int signs_ = 0;
};

TEST_F(Progress, OfSendsOfAnySizeAndLayout) {
  for (const int count : counts)
    for (const bool is_scattered : {false, true}) pass(MPI_Isend, 0, last, count, is_scattered);
}

TEST_F(Progress, OfReceives) {
  for (const int count : {1, counts[2], counts[3]})
    for (const bool is_scattered : {false, true}) pass(MPI_Issend, last, 0, count, is_scattered);
}

TEST_F(Progress, OfABurstThatFillsEveryQueue) {
  constexpr int messages = 700, count = 3000;
  const Ints sent = pattern(1, messages * count);
  Ints received = blank(messages * count);
  Requests requests;
  for (int i = 0; i < messages && rank == 0; ++i)
    requests.push_back(post(MPI_Isend, &sent[i * count], count, MPI_INT, last, i, world));
  last_alone([&] {
    for (int i = 0; i < messages; ++i) MPI_Recv(&received[i * count], count, MPI_INT, 0, i, world, MPI_STATUS_IGNORE);
    EXPECT_INTS(received, sent);
  });
  wait_for_all(requests);
}

TEST_F(Progress, OfCollectivesWhoseOtherRanksAreAllAway) {
  for (const Form form : {forms[1], forms[2]}) {
    for (const int count : {2, large_count}) {
      const Ints own = pattern(rank, count);
      Ints sum = blank(count), copy = own;
      Operation reduction = allreduce(form, own.data(), sum.data(), count, MPI_INT, MPI_SUM, world);
      Operation broadcast = bcast(form, copy.data(), count, MPI_INT, 0, world);
      const auto finish = [&] {
        broadcast.wait();
        reduction.wait();
      };
      reduction.start();
      broadcast.start();
      last_alone(finish);
      if (rank != last) finish();
      EXPECT_INTS(sum, sum_of_patterns(sequence(0, ranks), count));
      EXPECT_INTS(copy, pattern(0, count));
    }
  }
}

TEST_F(Progress, ForARankThatOnlyTests) {
  Ints values = pattern(rank, large_count);
  MPI_Request request = post(MPI_Iallreduce, MPI_IN_PLACE, values.data(), large_count, MPI_INT, MPI_SUM, world);
  last_alone([&] {
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  });
  wait_for(request);
  EXPECT_INTS(values, sum_of_patterns(sequence(0, ranks), large_count));
}

TEST_F(Progress, OfOneSmallPartition) {
  SKIP_BELOW_RANKS(2);
  Ints values = rank == 0 ? Ints{7, 8} : blank(2);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Psend_init(values.data(), 2, 1, MPI_INT, last, 0, world, MPI_INFO_NULL, &request);
  if (rank == last) MPI_Precv_init(values.data(), 2, 1, MPI_INT, 0, 0, world, MPI_INFO_NULL, &request);
  if (request != MPI_REQUEST_NULL) MPI_Start(&request);
  if (rank == 0) MPI_Pready(0, request);
  last_alone([&] {
    while (!ask(MPI_Parrived, request, 0)) continue;
    EXPECT_EQ(values[0], 7);
  });
  if (rank == 0) MPI_Pready(1, request);
  wait_for(request);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

// The target's own release must wake whoever serves the rank that is waiting for the lock.
TEST_F(Progress, OfALockThatItsOwnerReleases) {
  SKIP_BELOW_RANKS(2);
  int cell = 5;
  const Win window(MPI_Win_create, &cell, MPI_Aint{sizeof cell}, 1, MPI_INFO_NULL, world);
  if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(world);
  if (rank == 0) {
    for (int round = 0; round < 20; ++round) {
      sleep_milliseconds(1);
      message_waits(0);
    }
    MPI_Win_unlock(0, window);
  }
  last_alone([&] {
    const int one = 1;
    int before = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    EXPECT_EQ(before, 5);
  });
}

TEST_F(Progress, OfFileAccessesInTheOrderOfTheirCalls) {
  constexpr int count = 5 << 20;
  const fs::path path = folder / std::to_string(rank).append(".data");
  const Ints first = pattern(1, count), second = pattern(2, count);
  Ints read = blank(count);
  MPI_File file = MPI_FILE_NULL;
  ASSERT_EQ(MPI_File_open(MPI_COMM_SELF, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                          MPI_INFO_NULL, &file),
            MPI_SUCCESS);
  Requests requests{post(MPI_File_iwrite_at, file, 0, first.data(), count, MPI_INT)};
  stay_away_until([&] { return fs::file_size(path) == count * sizeof(int); });
  requests.push_back(post(MPI_File_iwrite_at, file, 0, second.data(), count, MPI_INT));
  MPI_File_read_at(file, 0, read.data(), count, MPI_INT, MPI_STATUS_IGNORE);
  EXPECT_INTS(read, second);
  for (const MPI_Request request : requests) {
    const MPI_Status status = wait_for(request);
    EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), count);
  }
  MPI_File_close(&file);
}

TEST_F(Progress, KeepsTheProgramsRounding) {
  SKIP_BELOW_RANKS(2);
  std::vector<double> values(large_count, rank == 0 ? 1 : rank == 1 ? 1e-30 : 0);
  std::fesetround(FE_UPWARD);
  Requests requests{post(MPI_Iallreduce, MPI_IN_PLACE, values.data(), large_count, MPI_DOUBLE, MPI_SUM, world)};
  last_finishes_first(requests);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(std::ranges::count(values, 1 + 0x1p-52), large_count);
}

TEST_F(Progress, RunsAUsersOperationElsewhereOnlyIfThreadsAreAllowed) {
  static const std::thread::id main_thread = std::this_thread::get_id();
  static std::atomic<int> calls_elsewhere = 0;
  MPI_User_function* const add = [](void* in, void* inout, int* count, MPI_Datatype*) {
    calls_elsewhere += std::this_thread::get_id() != main_thread;
    for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
  };
  const Op op(MPI_Op_create, add, 1);
  Ints values = pattern(rank, large_count);
  Requests requests{post(MPI_Iallreduce, MPI_IN_PLACE, values.data(), large_count, MPI_INT, op, world)};
  if (ask(MPI_Query_thread) == MPI_THREAD_MULTIPLE) {
    last_finishes_first(requests);
  } else {
    if (rank != last) sleep_milliseconds(150);
    wait_for_all(requests);
    EXPECT_EQ(calls_elsewhere, 0);
  }
  EXPECT_INTS(values, sum_of_patterns(sequence(0, ranks), large_count));
}

// Rank 1 starts nothing until rank 0 has finished broadcasts that come after a barrier.
TEST_F(Progress, OfCollectivesThatPassAnEarlierOne) {
  SKIP_BELOW_RANKS(2);
  const Comm pair(MPI_Comm_split, world, rank < 2 ? 0 : MPI_UNDEFINED, 0);
  if (rank >= 2) return;
  if (rank == 1) receive_ints(1, 0, 0);
  Ints values = rank == 0 ? sequence(3, 7) : blank(7);
  const MPI_Request barrier = post(MPI_Ibarrier, pair);
  for (int& value : values) wait_for(post(MPI_Ibcast, &value, 1, MPI_INT, 0, pair));
  if (rank == 0) send_pattern(0, 1, 1, 0);
  wait_for(barrier);
  EXPECT_INTS(values, sequence(3, 7));
}

TEST_F(Progress, OfARootThatRunsAhead) {
  constexpr int rounds = 50, count = 100;
  for (int round = 0; round < 100; ++round) MPI_Barrier(world);
  const auto broadcasts = [&] {
    for (int round = 0; round < rounds; ++round) {
      Ints values = rank == last ? pattern(round, count) : blank(count);
      MPI_Bcast(values.data(), count, MPI_INT, last, world);
      EXPECT_INTS(values, pattern(round, count));
    }
  };
  last_alone(broadcasts);
  if (rank != last) broadcasts();
}

// A late rank is no reason to wake a thread, and nor is a receive that no message has come for.
TEST_F(Progress, WakesNoThreadOnANodeUnlessItCanHelp) {
  if (std::getenv("FI_PROVIDER")) GTEST_SKIP();
  int late = 0;
  MPI_Request request = post(MPI_Irecv, &late, 1, MPI_INT, left, 1, world);
  sleep_milliseconds(250);
  MPI_Barrier(world);
  const long before = progress_thread_sleeps();
  for (int round = 0; round < 20; ++round) {
    if (round % ranks == rank) sleep_milliseconds(5);
    MPI_Send(&round, 1, MPI_INT, right, 0, world);
    EXPECT_EQ(receive_ints(1, left, 0)[0], round);
    EXPECT_EQ(sum_over(world, 1), ranks);
  }
  EXPECT_EQ(progress_thread_sleeps(), before);
  send_pattern(0, 1, right, 1);
  wait_for(request);
}

TEST_F(Progress, DoesNotPollForAnIdleWindow) {
  int cell = 0;
  const Win window(MPI_Win_create, &cell, MPI_Aint{sizeof cell}, 1, MPI_INFO_NULL, world);
  sleep_milliseconds(50);
  const long before = progress_thread_sleeps();
  sleep_milliseconds(500);
  EXPECT_LT(progress_thread_sleeps() - before, 30);
}

// Each distance between the two buffers within their pages, round those at which the copy goes another way.
TEST_F(Progress, LeavesNoByteOutOfACopyAtAnyDistance) {
  constexpr int page = 1024;
  for (const int count : {1001, 20'001, 270'001}) {
    for (int distance = -1; distance < 10; ++distance) {
      Ints memory = blank(2 * count + 3 * page);
      const int first = static_cast<int>(-reinterpret_cast<std::uintptr_t>(memory.data()) / sizeof(int) % page);
      const int second = first + (count / page + 2) * page + distance;
      overwrite(memory, pattern(rank, count), first);
      MPI_Sendrecv(&memory[first], count, MPI_INT, right, 0, &memory[second], count, MPI_INT, left, 0, world,
                   MPI_STATUS_IGNORE);
      EXPECT_INTS(slice(memory, second, count), pattern(left, count));
      EXPECT_EQ(memory[second - 1], untouched);
    }
  }
}

}  // namespace
}  // namespace weft::test
