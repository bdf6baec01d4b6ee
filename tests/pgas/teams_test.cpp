#include "harness.hpp"

namespace weft::test {

using upcxx::team;
using upcxx::world;

TEST(Teams, SplitByColourInTheOrderOfTheKeys) {
  team half = world().split(rank_me() % 2, -rank_me());
  EXPECT_EQ(half.rank_n(), (rank_n() + 1 - rank_me() % 2) / 2);
  EXPECT_EQ(half.rank_me(), half.rank_n() - 1 - rank_me() / 2);
  EXPECT_EQ(half[half.rank_me()], rank_me());
  EXPECT_EQ(half.from_world(rank_me() ^ 1, -5), -5);
  EXPECT_EQ(upcxx::rpc(
                half, 0, [](team& there) { return std::pair(there.id(), there.rank_me()); }, half)
                .wait(),
            std::pair(half.id(), 0));
  upcxx::barrier();
  team moved = std::move(half);
  EXPECT_EQ(&moved.id().here(), &moved);
  EXPECT_EQ(upcxx::broadcast(rank_me(), 0, moved).wait(), moved[0]);
  moved.destroy();
  EXPECT_FALSE(moved.is_active());
}

TEST(Teams, CreateFromAListAndLeaveRanksOut) {
  Ints members = counting(rank_n() - 1, 1);
  std::reverse(members.begin(), members.end());
  team others = world().create(rank_me() == 0 ? Ints() : members);
  EXPECT_EQ(others.is_active(), rank_me() > 0);
  if (!others.is_active()) return;
  EXPECT_EQ(others.rank_me(), rank_n() - 1 - rank_me());
  const upcxx::dist_object<int> object(rank_me(), others);
  EXPECT_EQ(object.fetch(0).wait(), rank_n() - 1);
  others.destroy();
}

TEST(Teams, LocalTeamsAreNumberedInOrder) {
  const bool is_first = upcxx::local_team().rank_me() == 0;
  Ints firsts(rank_n());
  firsts[rank_me()] = is_first;
  upcxx::reduce_all(firsts.data(), firsts.data(), firsts.size(), upcxx::op_fast_bit_or).wait();
  const int position = std::accumulate(firsts.begin(), firsts.begin() + rank_me() + 1, -1);
  EXPECT_EQ(upcxx::local_team_position(), std::pair(position, std::accumulate(firsts.begin(), firsts.end(), 0)));
  EXPECT_EQ(upcxx::reduce_all(1, upcxx::op_fast_add, upcxx::local_team()).wait(), upcxx::local_team().rank_n());
}

TEST(Collectives, ManyRunAtOnce) {
  future<> all = upcxx::barrier_async();
  for (int round = 0; round < 40; ++round) {
    const int root = round % rank_n();
    all = upcxx::when_all(
        all, upcxx::broadcast(rank_me() + round, root).then([=](int got) { EXPECT_EQ(got, root + round); }),
        upcxx::reduce_one(rank_me() * 0.5, upcxx::op_fast_max, root).then([=](double most) {
          EXPECT_TRUE(rank_me() != root || most == (rank_n() - 1) * 0.5);
        }));
  }
  all.wait();
}

// If each round of progress looked at them all, this would outlast the test's limit.
TEST(Collectives, TensOfThousandsAreOutstanding) {
  const int count = upcxx::local_team().rank_n() == rank_n() && rank_n() <= 2 ? 100'000 : 500;
  const upcxx::promise<> all;
  std::vector<int> sums(count);
  for (int i = 0; i < count; ++i) {
    sums[i] = i;
    upcxx::reduce_all(&sums[i], &sums[i], 1, upcxx::op_fast_add, upcxx::world(), upcxx::operation_cx::as_promise(all));
  }
  all.finalize().wait();
  for (int i = 0; i < count; ++i) ASSERT_EQ(sums[i], i * rank_n());
}

TEST(Collectives, ThatNeedNobodyStillLetRpcsIn) {
  static int calls = 0;
  upcxx::team alone = upcxx::world().split(upcxx::rank_me(), 0);
  upcxx::rpc_ff(upcxx::rank_me(), [] { ++calls; });
  for (int round = 0; round < 100; ++round) upcxx::barrier_async(alone).wait();
  EXPECT_EQ(calls, 1);
  alone.destroy();
}

TEST(Collectives, OfArraysWithTheProgramsOwnOperation) {
  struct Odd {
    char letter;
    char rest[10];
  };
  for (const std::size_t count : {0, 1, 100001}) {
    std::vector<Odd> own(count + 1), least(count + 1);
    for (std::size_t i = 0; i < count; ++i)
      own[i].rest[9] = own[i].letter = static_cast<char>(1 + (i + rank_me()) % rank_n());
    const auto lesser = [](const Odd& a, const Odd& b) { return a.letter < b.letter ? a : b; };
    upcxx::reduce_one(own.data(), rank_me() == 0 ? least.data() : nullptr, count, lesser, 0).wait();
    upcxx::broadcast(least.data(), count, 0).wait();
    upcxx::reduce_all(own.data(), own.data(), count, lesser).wait();
    for (const std::vector<Odd>& result : {own, least})
      EXPECT_EQ(std::count_if(result.begin(), result.end(), [](const Odd& each) { return each.rest[9] == 1; }),
                static_cast<long>(count));
  }
}

TEST(Collectives, OfValuesThatNeedSerialization) {
  namespace experimental = upcxx::experimental;
  const int root = rank_n() / 2;
  EXPECT_EQ(experimental::broadcast_nontrivial(std::to_string(rank_me()), root).wait(), std::to_string(root));
  EXPECT_EQ(experimental::reduce_all_nontrivial(std::string("x"), experimental::op_add).wait(),
            std::string(rank_n(), 'x'));
  const std::string sum = experimental::reduce_one_nontrivial(std::string("y"), experimental::op_add, root).wait();
  EXPECT_TRUE(rank_me() != root || sum == std::string(rank_n(), 'y'));
}

}  // namespace weft::test
