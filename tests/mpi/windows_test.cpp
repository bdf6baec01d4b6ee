// One-sided access, on each kind of window.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "support/harness.hpp"

namespace weft::test {
namespace {

enum class Flavor { created, allocated, shared, dynamic };

bool is_on_one_node() {
  return ask(MPI_Comm_size, Comm(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL)) == ranks;
}

// A window of ints, which are `untouched` at first.
class IntWindow {
 public:
  IntWindow(Flavor flavor, int count, MPI_Comm comm = world)
      : is_dynamic_(flavor == Flavor::dynamic), own_(count), data_(own_.data()), handle_(make(flavor, comm)) {
    std::fill_n(data_, count, untouched);
    if (is_dynamic_) MPI_Win_attach(handle_, data_, bytes());
    const MPI_Aint start = ask<MPI_Aint>(MPI_Get_address, data_);
    starts_.resize(ask(MPI_Comm_size, comm));
    MPI_Allgather(&start, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, comm);
  }

  operator MPI_Win() const { return handle_; }
  MPI_Aint at(int target, int index) const { return is_dynamic_ ? starts_[target] + index * sizeof(int) : index; }
  int* data() const { return data_; }
  Ints contents() const { return {data_, data_ + own_.size()}; }

  void put(const Ints& values, int target, int index = 0) const {
    MPI_Put(values.data(), values.size(), MPI_INT, target, at(target, index), values.size(), MPI_INT, handle_);
  }
  void get(Ints& values, int target, int index = 0) const {
    MPI_Get(values.data(), values.size(), MPI_INT, target, at(target, index), values.size(), MPI_INT, handle_);
  }
  // In a passive epoch.
  int fetch_and(MPI_Op op, int operand, int target, int index = 0) const {
    int before = 0;
    MPI_Fetch_and_op(&operand, &before, MPI_INT, target, at(target, index), op, handle_);
    MPI_Win_flush_local(target, handle_);
    return before;
  }
  // In an epoch of its own.
  Ints read(int target, int count, int index = 0) const {
    Ints values = blank(count);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, handle_);
    get(values, target, index);
    MPI_Win_unlock(target, handle_);
    return values;
  }
  void write(const Ints& values, int target, int index = 0) const {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, handle_);
    put(values, target, index);
    MPI_Win_unlock(target, handle_);
  }

 private:
  MPI_Aint bytes() const { return own_.size() * sizeof(int); }
  Win make(Flavor flavor, MPI_Comm comm) {
    if (flavor == Flavor::dynamic) return Win(MPI_Win_create_dynamic, MPI_INFO_NULL, comm);
    if (flavor == Flavor::created) return Win(MPI_Win_create, data_, bytes(), sizeof(int), MPI_INFO_NULL, comm);
    return Win(flavor == Flavor::shared ? MPI_Win_allocate_shared : MPI_Win_allocate, bytes(), sizeof(int),
               MPI_INFO_NULL, comm, &data_);
  }

  bool is_dynamic_;
  Ints own_;
  int* data_;
  Win handle_;
  Addresses starts_;
};

class Windows : public testing::TestWithParam<Flavor> {
  void SetUp() override {
    if (GetParam() == Flavor::shared && !is_on_one_node()) GTEST_SKIP();
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Windows,
                         testing::Values(Flavor::created, Flavor::allocated, Flavor::shared, Flavor::dynamic));

constexpr int counts[] = {small_count, 2000, large_count};

TEST_P(Windows, TransfersEndAtAFence) {
  for (const int count : counts) {
    const IntWindow window(GetParam(), count + 2);
    const Ints sent = pattern(rank, count);
    Ints fetched = blank(count), expected = blank(count + 2);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    window.put(sent, right, 1);
    MPI_Win_fence(0, window);
    overwrite(expected, pattern(left, count), 1);
    EXPECT_INTS(window.contents(), expected);
    window.get(fetched, right, 1);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    EXPECT_INTS(fetched, sent);
  }
}

TEST_P(Windows, TransfersWaitForThePost) {
  const Group all(MPI_Comm_group, world), origins(MPI_Group_incl, all, 1, &left),
      targets(MPI_Group_incl, all, 1, &right);
  const IntWindow window(GetParam(), large_count);
  for (const int round : {0, 1, 2}) {
    const Ints sent = pattern(rank + round, large_count);
    if (rank == 0) sleep_milliseconds(5);
    std::fill_n(window.data(), large_count, untouched);
    MPI_Win_post(origins, 0, window);
    MPI_Win_start(targets, 0, window);
    window.put(sent, right);
    MPI_Win_complete(window);
    if (round == 0) MPI_Win_wait(window);
    while (round > 0 && !ask(MPI_Win_test, window)) continue;
    EXPECT_INTS(window.contents(), pattern(left + round, large_count));
  }
}

TEST_P(Windows, TransfersWithRequests) {
  for (const int count : counts) {
    const IntWindow window(GetParam(), count);
    const MPI_Aint there = window.at(right, 0);
    Ints sent = pattern(rank, count), fetched = blank(count);
    MPI_Win_lock_all(0, window);
    wait_for(post(MPI_Rput, sent.data(), count, MPI_INT, right, there, count, MPI_INT, window));
    overwrite(sent, pattern(7, count));
    MPI_Win_flush(right, window);
    wait_for(post(MPI_Rget, fetched.data(), count, MPI_INT, right, there, count, MPI_INT, window));
    EXPECT_INTS(fetched, pattern(rank, count));
    wait_for(post(MPI_Raccumulate, sent.data(), count, MPI_INT, right, there, count, MPI_INT, MPI_SUM, window));
    wait_for(post(MPI_Rget_accumulate, nullptr, 0, MPI_DATATYPE_NULL, fetched.data(), count, MPI_INT, right, there,
                  count, MPI_INT, MPI_NO_OP, window));
    EXPECT_INTS(fetched, sum_of_patterns({rank, 7}, count));
    MPI_Win_unlock_all(window);
  }
}

TEST_P(Windows, ManySmallTransfersInOneEpoch) {
  constexpr int count = 3000;
  const IntWindow window(GetParam(), count);
  const Ints sent = pattern(rank, count);
  Ints fetched = blank(count);
  MPI_Win_lock_all(0, window);
  for (int i = 0; i < count; ++i) MPI_Put(&sent[i], 1, MPI_INT, right, window.at(right, i), 1, MPI_INT, window);
  MPI_Win_flush_all(window);
  for (int i = 0; i < count; ++i) MPI_Get(&fetched[i], 1, MPI_INT, right, window.at(right, i), 1, MPI_INT, window);
  MPI_Win_flush_local_all(window);
  EXPECT_INTS(fetched, sent);
  MPI_Win_unlock_all(window);
}

TEST_P(Windows, AnExclusiveLockProtectsACounter) {
  constexpr int rounds = 40;
  const IntWindow window(GetParam(), 1);
  for (int round = 0; round < rounds; ++round) {
    Ints counter{0};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    window.get(counter, 0);
    MPI_Win_flush(0, window);
    ++counter[0];
    window.put(counter, 0);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(world);
  EXPECT_EQ(window.read(0, 1), Ints{untouched + rounds * ranks});
}

TEST_P(Windows, SingleAndBulkUpdatesLoseNothing) {
  constexpr int rounds = 100, count = 500;
  const IntWindow window(GetParam(), count);
  const Ints ones(count, 1);
  MPI_Win_lock_all(0, window);
  for (int round = 0, last = untouched - 1; round < rounds; ++round) {
    MPI_Accumulate(ones.data(), count, MPI_INT, 0, window.at(0, 0), count, MPI_INT, MPI_SUM, window);
    const int before = window.fetch_and(MPI_SUM, 1, 0);
    EXPECT_GT(before, std::exchange(last, before) + 1);
  }
  MPI_Win_unlock_all(window);
  MPI_Barrier(world);
  Ints expected(count, untouched + rounds * ranks);
  expected[0] += rounds * ranks;
  EXPECT_INTS(window.read(0, count), expected);
}

TEST_P(Windows, OneRankWinsEachCompareAndSwap) {
  constexpr int count = 50;
  const IntWindow window(GetParam(), count);
  Ints before(count);
  MPI_Win_lock_all(0, window);
  for (int i = 0; i < count; ++i)
    MPI_Compare_and_swap(&rank, &untouched, &before[i], MPI_INT, 0, window.at(0, i), window);
  MPI_Win_unlock_all(window);
  EXPECT_EQ(sum_over(world, std::ranges::count(before, untouched)), count);
  std::ranges::replace(before, untouched, rank);
  EXPECT_INTS(window.read(0, count), before);
}

TEST_P(Windows, ThreadsShareAnEpoch) {
  constexpr int threads = 3, rounds = 100;
  const IntWindow window(GetParam(), 1);
  MPI_Win_lock_all(0, window);
  {
    std::vector<std::jthread> workers(threads);
    for (std::jthread& worker : workers)
      worker = std::jthread([&] {
        for (int round = 0; round < rounds; ++round) window.fetch_and(MPI_SUM, 1, right);
      });
  }
  EXPECT_EQ(window.fetch_and(MPI_NO_OP, 0, right), untouched + threads * rounds);
  MPI_Win_unlock_all(window);
}

// Rank 0 makes no MPI call until the last of several epochs has changed its memory.
TEST_P(Windows, AccessEndsWhileTheTargetComputes) {
  SKIP_BELOW_RANKS(2);
  const IntWindow window(GetParam(), large_count + 1);
  if (rank == 0)
    while (std::atomic_ref(*window.data()) == untouched) sleep_milliseconds(1);
  if (rank != ranks - 1) return;
  window.write(pattern(1, large_count), 0, 1);
  EXPECT_INTS(window.read(0, large_count, 1), pattern(1, large_count));
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  EXPECT_EQ(window.fetch_and(MPI_SUM, 1, 0), untouched);
  MPI_Win_unlock(0, window);
}

TEST_P(Windows, PollingOneWindowStarvesNoOther) {
  SKIP_BELOW_RANKS(2);
  const IntWindow flags(GetParam(), 2), other(Flavor::dynamic, 1);
  other.write({42}, rank);
  MPI_Barrier(world);
  for (const int flag : {0, 1}) {
    if (rank == 1) {
      EXPECT_EQ(other.read(0, 1), Ints{42});
    }
    if (rank == 1) {
      MPI_Win_lock(flag == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, flags);
      flags.fetch_and(MPI_REPLACE, 1, 0, flag);
      MPI_Win_unlock(0, flags);
    }
    if (rank != 0) continue;
    while (flag == 0 && flags.read(0, 1)[0] == untouched) continue;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, flags);
    while (flags.fetch_and(MPI_NO_OP, 0, 0, flag) == untouched) continue;
    MPI_Win_unlock(0, flags);
  }
}

// Rank 1 sets the flag only after a send that needs progress on rank 0, which does nothing but look at the flag.
TEST_P(Windows, EveryWayToPollMovesMessagesAlong) {
  SKIP_BELOW_RANKS(2);
  const IntWindow window(GetParam(), 1);
  const MPI_Aint flag = window.at(0, 0);
  const int zero = 0, never = -2;
  int seen = untouched, round = 0;
  const auto load = [&] { seen = std::atomic_ref(*window.data()); };
  const std::function<void()> looks[] = {
      [&] { wait_for(post(MPI_Rget, &seen, 1, MPI_INT, 0, flag, 1, MPI_INT, window)); },
      [&] {
        wait_for(
            post(MPI_Rget_accumulate, nullptr, 0, MPI_INT, &seen, 1, MPI_INT, 0, flag, 1, MPI_INT, MPI_NO_OP, window));
      },
      [&] {
        MPI_Request request = post(MPI_Raccumulate, &zero, 1, MPI_INT, 0, flag, 1, MPI_INT, MPI_SUM, window);
        MPI_Test(&request, &seen, MPI_STATUS_IGNORE);
        load();
      },
      [&] { MPI_Fetch_and_op(&zero, &seen, MPI_INT, 0, flag, MPI_SUM, window); },
      [&] { MPI_Compare_and_swap(&never, &never, &seen, MPI_INT, 0, flag, window); },
      [&] {
        MPI_Get(&seen, 1, MPI_INT, 0, flag, 1, MPI_INT, window);
        MPI_Win_flush_local(0, window);
      },
      [&] {
        MPI_Win_sync(window);
        load();
      }};
  MPI_Win_lock_all(0, window);
  for (const auto& look : looks) {
    int received = untouched;
    const MPI_Request receive = post(MPI_Irecv, &received, 1, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 0, world);
    MPI_Barrier(world);
    if (rank == 1) {
      sleep_milliseconds(5);
      MPI_Ssend(&round, 1, MPI_INT, 0, 0, world);
      window.fetch_and(MPI_REPLACE, round, 0);
    }
    while (rank == 0 && seen != round) look();
    wait_for(receive);
    EXPECT_EQ(received, rank == 0 ? round : untouched);
    ++round;
  }
  MPI_Win_unlock_all(window);
}

// The waits are long enough for sleep, and each thread waits for the lock of another target.
TEST_P(Windows, ThreadsWaitForDifferentLocks) {
  const IntWindow window(GetParam(), 1);
  {
    std::vector<std::jthread> workers;
    for (int target = 0; target < std::min(ranks, 3); ++target)
      workers.emplace_back([&window, target] {
        Ints counter{0};
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
        window.get(counter, target);
        MPI_Win_flush(target, window);
        sleep_milliseconds(8);
        ++counter[0];
        window.put(counter, target);
        MPI_Win_unlock(target, window);
      });
  }
  MPI_Barrier(world);
  EXPECT_EQ(window.read(rank, 1), Ints{untouched + (rank < 3 ? ranks : 0)});
}

TEST_P(Windows, WorkOnOneProcessAndWhenEmpty) {
  const IntWindow own(GetParam(), 2, MPI_COMM_SELF), all_empty(GetParam(), 0), some_empty(GetParam(), rank % 2 ? 0 : 2);
  own.write({5, 6}, 0);
  EXPECT_EQ(own.read(0, 2), (Ints{5, 6}));
  EXPECT_EQ(all_empty.read(right, 0), Ints{});
  if (rank == ranks - 1) some_empty.write({7, 8}, 0);
  MPI_Barrier(world);
  EXPECT_EQ(some_empty.read(0, 2), (Ints{7, 8}));
}

TEST_P(Windows, AnAccessOutsideIsRefusedAndChangesNothing) {
  const IntWindow window(GetParam(), 4);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  Ints data = pattern(1, 3);
  for (const bool puts : {true, false}) {
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
    const MPI_Aint there = window.at(right, 2);
    const int at_once = puts ? MPI_Put(data.data(), 3, MPI_INT, right, there, 3, MPI_INT, window)
                             : MPI_Get(data.data(), 3, MPI_INT, right, there, 3, MPI_INT, window);
    const int later = MPI_Win_unlock(right, window);
    EXPECT_CLASS(at_once == MPI_SUCCESS ? later : at_once, MPI_ERR_RMA_RANGE);
  }
  EXPECT_EQ(data, pattern(1, 3));
  EXPECT_EQ(window.read(right, 4), blank(4));
}

TEST(SharedWindows, TheNullRankNeverStandsForALaterPartOfACreatedWindow) {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const int place = ask(MPI_Comm_rank, node);
  Ints own(1 + place);
  const Win window(MPI_Win_create, own.data(), own.size() * sizeof(int), 1, MPI_INFO_NULL, node);
  MPI_Aint size = -1;
  int unit = 0;
  void* base = nullptr;
  MPI_Win_shared_query(window, MPI_PROC_NULL, &size, &unit, &base);
  EXPECT_EQ(size, place == 0 ? MPI_Aint{sizeof(int)} : 0);
}

TEST(SharedWindows, PartsAreAdjacentAndSeenByLoads) {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const int here = ask(MPI_Comm_rank, node), residents = ask(MPI_Comm_size, node);
  const IntWindow window(Flavor::shared, here, node);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  std::fill_n(window.data(), here, here);
  MPI_Win_sync(window);
  MPI_Barrier(node);
  MPI_Win_sync(window);
  const int* next = nullptr;
  for (int peer = 1; peer < residents; ++peer) {
    MPI_Aint size = 0;
    int unit = 0, *base = nullptr;
    MPI_Win_shared_query(window, peer, &size, &unit, &base);
    EXPECT_EQ(Ints(base, base + size / unit), Ints(peer, peer));
    EXPECT_TRUE(peer == 1 || base == next);
    next = base + peer;
  }
  MPI_Win_unlock_all(window);
}

TEST(NewWindows, HoldZerosWhateverWasThereBefore) {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  for (const int size : {1, 4000, 4000, 100'001, 70'000, 1'100'003, 4000, 1'100'003, rank == 0 ? 34'000'001 : 5, 4000})
    for (const auto allocate : {MPI_Win_allocate, MPI_Win_allocate_shared}) {
      char* bytes = nullptr;
      const Win window(allocate, size, 1, MPI_INFO_NULL, node, &bytes);
      EXPECT_TRUE(bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0) << size;
      std::memset(bytes, 7, size);
    }
}

class WindowErrors : public ErrorsReturn {};

TEST_F(WindowErrors, TooMuchMemoryOnOneRankFailsOnAll) {
  for (const MPI_Aint size : {MPI_Aint{1} << 45, PTRDIFF_MAX}) {
    void* base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    EXPECT_CLASS(MPI_Win_allocate(rank == ranks - 1 ? size : 8, 1, MPI_INFO_NULL, world, &base, &window),
                 MPI_ERR_NO_MEM);
  }
  EXPECT_EQ(IntWindow(Flavor::allocated, 1).read(right, 1), blank(1));
}

TEST_F(WindowErrors, MisuseGivesTheStandardsClass) {
  const IntWindow window(Flavor::allocated, 4);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  double value = 0;
  const auto put = [&](int target, MPI_Aint at) { return MPI_Put(&value, 1, MPI_INT, target, at, 1, MPI_INT, window); };
  EXPECT_CLASS(put(0, 0), MPI_ERR_RMA_SYNC);
  EXPECT_CLASS(MPI_Win_unlock(0, window), MPI_ERR_RMA_SYNC);
  EXPECT_CLASS(MPI_Win_complete(window), MPI_ERR_RMA_SYNC);
  EXPECT_CLASS(MPI_Win_wait(window), MPI_ERR_RMA_SYNC);
  EXPECT_CLASS(MPI_Win_lock(-5, 0, 0, window), MPI_ERR_LOCKTYPE);
  EXPECT_CLASS(MPI_Win_attach(window, &value, 8), MPI_ERR_RMA_FLAVOR);
  MPI_Win_lock_all(0, window);
  EXPECT_CLASS(put(ranks, 0), MPI_ERR_RANK);
  EXPECT_CLASS(put(0, -1), MPI_ERR_DISP);
  EXPECT_CLASS(put(0, PTRDIFF_MAX), MPI_ERR_RMA_RANGE);
  EXPECT_EQ(put(MPI_PROC_NULL, 99), MPI_SUCCESS);
  EXPECT_CLASS(MPI_Accumulate(&value, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BAND, window), MPI_ERR_OP);
  EXPECT_CLASS(MPI_Compare_and_swap(&value, &value, &value, MPI_DOUBLE, 0, 0, window), MPI_ERR_TYPE);
  EXPECT_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPI_ERR_RMA_SYNC);
  MPI_Win_unlock_all(window);
  EXPECT_EQ(window.read(0, 4), blank(4));

  // A fence that a lock follows has opened no epoch.
  MPI_Win_fence(0, window);
  MPI_Win_lock_all(0, window);
  MPI_Win_unlock_all(window);
  EXPECT_CLASS(put(0, 0), MPI_ERR_RMA_SYNC);
}

TEST(SharedWindows, AnEmptyPartThatStandsApartHasNoAddress) {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const Info apart(MPI_Info_create);
  MPI_Info_set(apart, "alloc_shared_noncontig", "true");
  void* base = nullptr;
  const Win window(MPI_Win_allocate_shared, 0, 1, apart, node, &base);
  MPI_Aint size = 1;
  int unit = 0;
  EXPECT_EQ(ask<void*>(MPI_Win_shared_query, window, 0, &size, &unit), nullptr);
  EXPECT_EQ(size, 0);
}

}  // namespace
}  // namespace weft::test
