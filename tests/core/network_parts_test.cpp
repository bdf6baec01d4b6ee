// The parts of the network layer that need no network.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/id_table.hpp"
#include "memory/mapping_watch.hpp"
#include "transport/ofi/sequencer.hpp"

namespace weft {
namespace {

using memory::MappingWatch;

TEST(IdTable, RefusesAnIdThatIsOverAcrossTheWrapOfGenerations) {
  IdTable<int> table;
  const auto parked = table.add(-1);
  for (int round = 0; round < 100; ++round) {
    const auto old = table.add(0);
    table.take(old);
    const auto fresh = table.add(round);
    EXPECT_THROW(table[old], Error);
    EXPECT_EQ(table.take(fresh), round);
  }
  EXPECT_EQ(table.take(parked), -1);
  EXPECT_THROW(table[0], Error);
}

TEST(Sequencer, RestoresTheOrderAcrossTheWrapOfNumbers) {
  using transport::ofi::Preamble;
  std::vector<std::uint32_t> sent(100), taken;
  std::iota(sent.begin(), sent.end(), Preamble::first_number);
  std::vector<std::uint32_t> arriving = sent;
  std::shuffle(arriving.begin(), arriving.end(), std::mt19937(1));  // NOLINT(bugprone-random-generator-seed)
  transport::ofi::Sequencer sequencer;
  for (const std::uint32_t number : arriving) {
    const Preamble packet{.number = number};
    sequencer.unpack(std::as_bytes(std::span(&packet, 1)), [&](const Preamble& next) { taken.push_back(next.number); });
  }
  EXPECT_EQ(taken, sent);
}

class Watched : public testing::Test {
 protected:
  static constexpr std::size_t size = 1 << 16;

  static void* map(void* address, int flags = MAP_PRIVATE) {
    return mmap(address, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  }
  static MappingWatch::Range range_at(void* first) {
    return {reinterpret_cast<std::uintptr_t>(first) + 8, reinterpret_cast<std::uintptr_t>(first) + size};
  }

  void SetUp() override {
    if (!watch) GTEST_SKIP() << "the kernel gives no userfaultfd";
  }

  // What a registry concludes at the moment of use.
  bool is_unchanged(void* first, MappingWatch::Cursor cursor) const {
    const MappingWatch::Range range = range_at(first);
    bool is_same = watch->confirm(range);
    watch->read_changes(cursor,
                        [&](auto changed) { is_same &= changed.end <= range.begin || changed.begin >= range.end; });
    return is_same;
  }
  MappingWatch::Cursor now() const {
    MappingWatch::Cursor cursor = 0;
    watch->read_changes(cursor, [](auto) {});
    return cursor;
  }

  std::unique_ptr<MappingWatch> watch = MappingWatch::open();
};

TEST_F(Watched, EveryWayOfReplacingPagesIsSeen) {
  const auto last_page = [](void* first) { return static_cast<char*>(first) + size - getpagesize(); };
  const std::vector<std::function<void(void*)>> ways{
      [](void* first) { map(first, MAP_PRIVATE | MAP_FIXED); },
      [&](void* first) { syscall(SYS_munmap, last_page(first), getpagesize()); },
      [&](void* first) { madvise(last_page(first), getpagesize(), MADV_DONTNEED); },
      [](void* first) { mremap(map(nullptr), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, first); },
      [](void* first) {
        mremap(first, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map(nullptr));
        map(first);
      },
      [](void* first) {
        const int segment = shmget(IPC_PRIVATE, size, 0600);
        *static_cast<char*>(shmat(segment, first, SHM_REMAP)) = 1;
        shmctl(segment, IPC_RMID, nullptr);
      },
      [&](void* first) {
        const int segment = shmget(IPC_PRIVATE, getpagesize(), 0600);
        *static_cast<char*>(shmat(segment, last_page(first), SHM_REMAP)) = 1;
        shmctl(segment, IPC_RMID, nullptr);
      },
  };
  for (std::size_t way = 0; way < ways.size(); ++way) {
    watch = MappingWatch::open();
    void* const first = map(nullptr);
    ASSERT_TRUE(watch->watch(range_at(first)));
    ASSERT_TRUE(watch->confirm(range_at(first)));
    const MappingWatch::Cursor cursor = now();
    EXPECT_TRUE(is_unchanged(first, cursor)) << way;
    ways[way](first);
    EXPECT_FALSE(is_unchanged(first, cursor)) << way;
    munmap(first, size);
  }
}

TEST_F(Watched, ARangeMaySpanMappings) {
  void* const first = map(nullptr);
  ASSERT_TRUE(watch->watch(range_at(first)));
  const MappingWatch::Cursor cursor = now();
  ASSERT_EQ(madvise(static_cast<char*>(first) + getpagesize(), getpagesize(), MADV_DONTFORK), 0);
  EXPECT_TRUE(is_unchanged(first, cursor));
}

TEST_F(Watched, AChangeIsSeenThoughTheLogHasWrapped) {
  void *const first = map(nullptr), *const other = map(nullptr);
  ASSERT_TRUE(watch->watch(range_at(first)) && watch->watch(range_at(other)));
  const MappingWatch::Cursor cursor = now();
  madvise(first, size, MADV_DONTNEED);
  std::memset(first, 1, size);
  for (int i = 0; i < 300; ++i) madvise(other, size, MADV_DONTNEED);
  EXPECT_FALSE(is_unchanged(first, cursor));
}

TEST_F(Watched, SharedMemoryIsRefused) { EXPECT_FALSE(watch->watch(range_at(map(nullptr, MAP_SHARED)))); }

TEST_F(Watched, TheProgramCanStillMoveAMappingOfWhichAPartWasUsed) {
  void* const first = map(nullptr);
  ASSERT_TRUE(watch->watch({range_at(first).begin + size / 2, range_at(first).end - size / 4}));
  EXPECT_NE(mremap(first, size, 64 * size, MREMAP_MAYMOVE), MAP_FAILED);
}

TEST_F(Watched, AForkedChildDoesNotHoldUpUnmappingAfterTheWatchHasEnded) {
  void* const first = map(nullptr);
  ASSERT_TRUE(watch->watch(range_at(first)));
  const pid_t child = fork();
  if (child == 0) {
    sleep(20);
    _exit(0);
  }
  watch.reset();
  munmap(first, size);
  EXPECT_EQ(waitpid(child, nullptr, WNOHANG), 0);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace weft
