// What the arena hands out, holds and gives back.
#include "memory/arena.hpp"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/units.hpp"
#include "memory/free_map.hpp"

namespace weft::memory {
namespace {

constexpr std::uint64_t unit = FreeMap::unit, page = FreeMap::page;

TEST(FreeMap, AgreesWithAListOfUnits) {
  constexpr std::uint64_t span = 512 * KiB, page_units = page / unit;
  std::vector<std::byte> memory(FreeMap::size_for(span));
  FreeMap map(memory.data(), span);
  map.rebuild();
  std::string units(span / unit, '.'), pages(span / page, '.');
  const auto is_idle = [&](std::uint64_t number) {
    return pages[number] == 'b' && units.find('x', number * page_units) >= (number + 1) * page_units;
  };
  std::vector<FreeMap::Range> taken;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int step = 0; step < 4000; ++step) {
    if (taken.empty() || random() % 100 < (step / 500 % 2 ? 35U : 65U)) {
      const std::uint64_t count = 1 + random() % (1U << random() % 11), first = units.find(std::string(count, '.'));
      ASSERT_EQ(map.first_fit(count * unit), first == units.npos ? std::nullopt : std::optional(first * unit));
      if (first == units.npos) continue;
      std::uint64_t fresh = 0;
      for (std::uint64_t i = first; i < first + count; ++i) fresh += std::exchange(pages[i / page_units], 'b') == '.';
      units.replace(first, count, count, 'x');
      ASSERT_EQ(map.take(taken.emplace_back(first * unit, count * unit)), fresh * page);
    } else {
      std::swap(taken[random() % taken.size()], taken.back());
      const auto [start, size] = taken.back();
      const bool is_discarded = random() % 3 == 0;
      map.give_back(taken.back(), is_discarded);
      taken.pop_back();
      units.replace(start / unit, size / unit, size / unit, '.');
      for (std::uint64_t i = (start + page - 1) / page; is_discarded && i < (start + size) / page; ++i) pages[i] = '.';
    }
    if (step % 97 == 0) map.rebuild();
    std::uint64_t idle = 0, idle_end = 0;
    for (std::uint64_t i = 0; i < pages.size(); ++i) {
      idle += is_idle(i);
      if (is_idle(i)) idle_end = i + 1;
    }
    ASSERT_EQ(map.taken(), std::ranges::count(units, 'x') * unit);
    ASSERT_EQ(map.idle(), idle * page);
    if (idle == 0) continue;
    const FreeMap::Range last = map.last_idle(3 * page);
    ASSERT_EQ(last.start + last.size, idle_end * page);
    for (std::uint64_t i = last.start / page; i < idle_end; ++i) ASSERT_TRUE(is_idle(i));
  }
}

bool is_all(const std::byte* bytes, std::size_t size, int value) {
  return bytes[0] == std::byte(value) && std::memcmp(bytes, bytes + 1, size - 1) == 0;
}

// Each Arena on the file stands for a rank.
class SharedArena : public testing::Test {
 protected:
  // Idle pages, the records, and the caches of two ranks.
  static constexpr std::uint64_t slack = Arena::kept_idle + MiB;

  Descriptor copy() const { return Descriptor(dup(file_.number())); }
  struct stat status() const {
    struct stat result {};
    fstat(file_.number(), &result);
    return result;
  }
  std::uint64_t held() const { return status().st_blocks * 512; }
  std::uint64_t mapped() const {
    std::ifstream maps("/proc/self/maps");
    std::uint64_t sum = 0;
    for (std::string line; std::getline(maps, line);)
      if (line.find("memfd:weft") != line.npos)
        sum += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
    return sum;
  }

 private:
  const Descriptor file_ = Arena::create(64);

 protected:
  Arena one{copy()}, other{copy()};
};

// Blocks that any thread may free. Each is filled with a byte that follows from its offset.
class Model {
 public:
  void add(Arena& arena, std::size_t size, bool is_reserved) {
    const Offset block = is_reserved ? arena.reserve(size) : arena.allocate_zeroed(size);
    ASSERT_EQ(block % line_pair, 0);
    ASSERT_EQ(Arena::segment_of(block), Arena::segment_of(block + size - 1));
    ASSERT_TRUE(is_all(arena.at(block), size, 0));
    std::memset(arena.at(block), filler_of(block), size);
    const std::lock_guard lock(mutex_);
    ASSERT_TRUE(blocks_.emplace(block, Block{size, is_reserved}).second);
  }

  bool remove(Arena& arena, Offset near) {
    std::unique_lock lock(mutex_);
    if (blocks_.empty()) return false;
    const auto entry = blocks_.extract(blocks_.lower_bound(near % (blocks_.rbegin()->first + 1)));
    lock.unlock();
    const auto [size, is_reserved] = entry.mapped();
    EXPECT_TRUE(is_all(arena.at(entry.key()), size, filler_of(entry.key())));
    if (is_reserved)
      arena.release(entry.key(), size);
    else
      arena.free(entry.key(), size);
    return true;
  }

  // What the arena may hold, but for a constant.
  std::uint64_t allowance() const {
    std::set<std::uint64_t> pages;
    std::uint64_t live = 0;
    for (const auto& [first, block] : blocks_) {
      live += block.size;
      for (std::uint64_t i = first / page; i <= (first + block.size - 1) / page; ++i) pages.insert(i);
    }
    return pages.size() * page + live / 2;
  }

 private:
  struct Block {
    std::size_t size;
    bool is_reserved;
  };

  static int filler_of(Offset block) { return 1 + static_cast<int>(block / unit % 255); }

  std::mutex mutex_;
  std::map<Offset, Block> blocks_;
};

TEST_F(SharedArena, HoldsLittleMoreThanIsLiveWhileThreadsOfTwoRanksComeAndGo) {
  Model model;
  int seed = 0;
  for (const auto& [size_bits, steps] : {std::pair(9, 5000), {14, 3000}, {22, 90}, {18, 700}, {12, 3000}})
    for (const unsigned adds_in_ten : {8, 2}) {
      std::vector<std::jthread> threads;
      for (Arena* arena : {&one, &one, &other, &other})
        threads.emplace_back([&, arena, random = std::mt19937(++seed), size_bits = size_bits, steps = steps]() mutable {
          for (int step = 0; step < steps; ++step)
            if (random() % 10 < adds_in_ten)
              model.add(*arena, 1 + random() % (1U << (size_bits - random() % 6)), random() % 20 == 0);
            else
              model.remove(*arena, random());
        });
      threads.clear();
      EXPECT_LE(held(), model.allowance() + slack) << size_bits;
    }
  while (model.remove(other, 0)) continue;
  EXPECT_LE(held(), slack);
}

TEST_F(SharedArena, FreedBlocksMergeAndServeEveryOtherSize) {
  constexpr std::size_t live = 20 * MiB;
  for (const std::size_t size : {400, 5000, 70'000, 900'000, 5'000'000}) {
    std::vector<Offset> blocks(live / size);
    for (Offset& block : blocks) block = one.allocate(size);
    EXPECT_LE(held(), 2 * live) << size;
    std::ranges::shuffle(blocks, std::mt19937(size));
    for (const Offset block : blocks) other.free(block, size);
    EXPECT_LE(held(), slack) << size;
  }
  EXPECT_LE(status().st_size, 2 * live);
}

TEST_F(SharedArena, AddressSpaceComesBackOnEveryRank) {
  const std::uint64_t before = mapped();
  for (std::size_t size = 40 * MiB; size < 1024 * MiB; size *= 3) {
    const Offset block = one.reserve(size);
    *other.at<char>(block + size - 1) = 1;
    one.release(block, size);
    other.unmap_unused();
    EXPECT_LE(mapped(), before + MiB);
  }
  const Offset block = one.reserve_unmapped(600 * MiB);
  const Arena::Mapping mapping = other.map(block, 600 * MiB);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapping.get()) % Arena::alignment, block % Arena::alignment);
  EXPECT_LE(mapped(), before + 610 * MiB);
}

// Returns the status of a process that does the work.
template <class Work>
int in_child(Work work, std::chrono::microseconds killed_after = {}) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  if (killed_after.count() > 0) {
    std::this_thread::sleep_for(killed_after);
    kill(child, SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

constexpr int no_seccomp = 77;

// From now on these system calls fail if their second argument is at least `least`.
void refuse(std::initializer_list<unsigned> calls, unsigned least, unsigned action) {
  for (const unsigned call : calls) {
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
                           BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, least, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, action),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{std::size(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
      _exit(no_seccomp);
  }
}

// The ballast moves the loop across the border of a segment, and leaves it many idle pages.
TEST(Arena, ABlockThatIsUsedAgainLiesOnItsNewUsersNumaNode) {
  if (access("/sys/devices/system/node/node1", F_OK) != 0) GTEST_SKIP() << "this machine has one NUMA node";
  constexpr std::size_t size = 1 * MiB;
  Arena arena(Arena::create(unit));
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); ++cpu)
    std::jthread([&] {
      cpu_set_t only{};
      CPU_SET(cpu, &only);
      unsigned here = 0, there = 0;
      if (sched_setaffinity(0, sizeof only, &only) != 0 || syscall(SYS_getcpu, nullptr, &here, nullptr) != 0) return;
      const Offset block = arena.allocate(size);
      for (Offset offset = block + page; offset < block + size - page; offset += 16 * page) {
        ASSERT_EQ(syscall(SYS_get_mempolicy, &there, nullptr, 0, arena.at(offset), MPOL_F_NODE | MPOL_F_ADDR), 0);
        ASSERT_EQ(there, here);
      }
      arena.free(block, size);
    });
}

TEST_F(SharedArena, ASteadyLoopMakesNoSystemCall) {
  for (int ballast = 0; ballast < 5; ++ballast) {
    const int status = in_child([&] {
      for (int round = 0; round < 100; ++round) {
        if (round == 3) refuse({SYS_fallocate, SYS_ftruncate, SYS_mmap, SYS_munmap, SYS_futex}, 0, SECCOMP_RET_TRAP);
        std::vector<std::pair<Offset, std::size_t>> blocks;
        for (const std::size_t size : {64, 3000, 40'000, 1'000'000}) blocks.emplace_back(one.allocate(size), size);
        for (const auto& [block, size] : blocks) one.free(block, size);
      }
      return 0;
    });
    if (WEXITSTATUS(status) == no_seccomp) GTEST_SKIP();
    EXPECT_EQ(status, 0) << ballast;
    other.allocate(7'900'000);
    other.free(other.allocate(7'000'000), 7'000'000);
  }
}

TEST(Arena, GivesZerosWhereTheSystemCannotDiscardPages) {
  const int status = in_child([] {
    refuse({SYS_fallocate}, 1, SECCOMP_RET_ERRNO | EOPNOTSUPP);
    Arena arena(Arena::create(64));
    Model model;
    for (int round = 0; round < 4; ++round) {
      model.add(arena, 20 * MiB, round % 2);
      model.remove(arena, 0);
    }
    return testing::Test::HasFailure() ? 1 : 0;
  });
  if (WEXITSTATUS(status) == no_seccomp) GTEST_SKIP();
  EXPECT_EQ(status, 0);
}

// The child spends nearly all of its time inside the lock.
TEST_F(SharedArena, OutlivesRanksThatAreKilledInsideIt) {
  if (WEXITSTATUS(in_child([] { return syscall(SYS_set_robust_list, nullptr, 0) != 0 && errno == ENOSYS; })))
    GTEST_SKIP() << "there are no robust futexes, as under qemu";
  Model model;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int round = 0; round < 40; ++round) {
    const auto churn = [&] {
      for (;;) other.free(other.allocate(300'000), 300'000);
      return 0;
    };
    in_child(churn, std::chrono::microseconds(2000 + 37 * round));
    for (int i = 0; i < 20; ++i) model.add(one, 1 + random() % 100'000, false);
    for (int i = 0; i < 15; ++i) model.remove(one, random());
  }
  while (model.remove(one, 0)) continue;
}

}  // namespace
}  // namespace weft::memory
