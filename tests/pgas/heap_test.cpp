#include <random>

#include "harness.hpp"

namespace weft::test {
namespace {

struct Left {
  virtual ~Left() = default;
  long left = 1;
};
struct Right {
  virtual ~Right() { ++destroyed; }
  long right = 2;
  static inline int destroyed = 0;
};
struct Both : Left, virtual Right {};

struct Fragile {
  Fragile() {
    if (alive == 3) throw std::runtime_error("the fourth");
    ++alive;
  }
  ~Fragile() { --alive; }
  static inline int alive = 0;
};

struct Record {
  char tag;
  int table[2][3];
};

}  // namespace

TEST(Pointers, ComputeAndCompareAlikeOnEveryRank) {
  const Shared<long> array(4);
  const global_ptr<long> first = array.on(neighbour());
  global_ptr<const long> last = first + 4;
  EXPECT_EQ(--last - first, 3);
  EXPECT_TRUE(first < last && first != nullptr && global_ptr<long>() == nullptr && global_ptr<long>().is_local());
  EXPECT_EQ(first.where(), neighbour());
  EXPECT_EQ(first.is_local(), upcxx::local_team_contains(neighbour()));
  EXPECT_EQ(upcxx::rpc(
                neighbour(), [](global_ptr<const long> there) { return upcxx::to_global_ptr(there.local() - 3); }, last)
                .wait(),
            first);
  EXPECT_EQ((std::unordered_set<global_ptr<long>>{first, first + 1, first}).size(), 2U);
  const global_ptr<long, upcxx::memory_kind::any> any = first;
  EXPECT_EQ(upcxx::dynamic_kind_cast<upcxx::memory_kind::host>(any), first);
  EXPECT_FALSE(upcxx::dynamic_kind_cast<upcxx::memory_kind::cuda_device>(any));
}

TEST(Pointers, TheLocalTeamLoadsAndStoresDirectly) {
  const Shared<int> marks(rank_n());
  const upcxx::team& local = upcxx::local_team();
  Ints expected(rank_n());
  for (int member = 0; member < local.rank_n(); ++member) {
    const global_ptr<int> there = marks.on(local[member]);
    there.local()[rank_me()] = expected[local[member]] = 1;
    EXPECT_EQ(upcxx::try_global_ptr(there.local() + rank_n()), there + rank_n());
    EXPECT_EQ(local[member], local[0] + member);
  }
  upcxx::barrier();
  EXPECT_EQ(marks.contents(), expected);
  EXPECT_FALSE(upcxx::try_global_ptr(expected.data()));
}

TEST(Pointers, ToMembers) {
  const Shared<Record> records(1);
  upcxx::rput(6, upcxx_memberof(records.on(neighbour()), table) + 4).wait();
  const upcxx::dist_object<global_ptr<Both>> objects(upcxx::new_<Both>());
  EXPECT_EQ(upcxx::rget(upcxx_memberof_general(objects.fetch(neighbour()).wait(), right).wait()).wait(), 2);
  upcxx::barrier();
  EXPECT_EQ(records.own()->table[1][1], 6);
  Right::destroyed = 0;
  upcxx::delete_(upcxx::static_pointer_cast<Right>(*objects));
  EXPECT_EQ(Right::destroyed, 1);
}

TEST(Heap, GrowsAndIsReachedInItsNewParts) {
  constexpr std::size_t size = 40 << 20;
  const std::int64_t used = upcxx::shared_segment_used();
  for (char round = 1; round <= 2; ++round) {
    const upcxx::dist_object<global_ptr<char>> large(upcxx::new_array<char>(size));
    EXPECT_GE(upcxx::shared_segment_size(), upcxx::shared_segment_used());
    EXPECT_GE(upcxx::shared_segment_used() - used, static_cast<std::int64_t>(size));
    upcxx::rput(round, large.fetch(neighbour()).wait() + (size - 1)).wait();
    upcxx::barrier();
    EXPECT_EQ(large->local()[size - 1], round);
    upcxx::delete_array(*large);
  }
  EXPECT_EQ(upcxx::shared_segment_used(), used);
}

TEST(Heap, RunsOutWithAnExceptionOrNull) {
  for (const std::size_t count : {std::size_t{1} << 42, SIZE_MAX / 8 + 2, SIZE_MAX}) {
    EXPECT_THROW(upcxx::new_array<double>(count), upcxx::bad_shared_alloc);
    EXPECT_FALSE(upcxx::new_array<double>(count, std::nothrow));
    EXPECT_EQ(upcxx::allocate(count), nullptr);
  }
}

TEST(Heap, AConstructorThatThrowsLeavesNothing) {
  const std::int64_t used = upcxx::shared_segment_used();
  EXPECT_THROW(upcxx::new_array<Fragile>(5), std::runtime_error);
  upcxx::delete_array(upcxx::new_array<Fragile>(3));
  EXPECT_EQ(Fragile::alive, 0);
  EXPECT_EQ(upcxx::shared_segment_used(), used);
}

TEST(Heap, RandomAllocationsAreAlignedAndApart) {
  std::mt19937 random(rank_me());
  std::map<char*, std::size_t> held;
  for (int step = 0; step < 3000; ++step) {
    const std::size_t size = random() % (1U << random() % 20), alignment = std::size_t{1} << random() % 14;
    char* const first = static_cast<char*>(upcxx::allocate(size, alignment));
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(first) % alignment, 0U);
    const auto [entry, is_new] = held.emplace(first, size);
    ASSERT_TRUE(is_new && (entry == held.begin() || std::prev(entry)->first + std::prev(entry)->second <= first));
    ASSERT_TRUE(std::next(entry) == held.end() || first + size <= std::next(entry)->first);
    if (random() % 3 != 0) upcxx::deallocate(held.extract(std::next(held.begin(), random() % held.size())).key());
  }
  for (const auto& [first, size] : held) upcxx::deallocate(first);
}

}  // namespace weft::test
