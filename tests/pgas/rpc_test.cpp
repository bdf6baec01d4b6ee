#include <dlfcn.h>
#include <sys/mman.h>

#include <thread>

#include "harness.hpp"

namespace weft::test {
namespace {

int add_rank(int value) { return value + rank_me(); }

future<int> hops_to_rank_zero(int hops) {
  return rank_me() == 0 ? upcxx::make_future(hops) : upcxx::rpc(rank_me() - 1, hops_to_rank_zero, hops + 1);
}

}  // namespace

TEST(Rpc, LambdasAndFunctions) {
  const int captured = 100;
  EXPECT_EQ(upcxx::rpc(
                neighbour(), [=](int value) { return captured + add_rank(value); }, 10)
                .wait(),
            110 + neighbour());
  EXPECT_EQ(upcxx::rpc(neighbour(), add_rank, 1).wait(), 1 + neighbour());
  EXPECT_EQ(upcxx::rpc(
                neighbour(), [](int (*function)(int)) { return function(2); }, &add_rank)
                .wait(),
            2 + neighbour());
  EXPECT_EQ(hops_to_rank_zero(0).wait(), rank_me());
}

TEST(Rpc, FunctionsOfSharedLibraries) {
  // Moves the library even where addresses are not randomised.
  EXPECT_NE(mmap(nullptr, (rank_me() + 1) << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED);
  void* const plugin = dlopen(PLUGIN, RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();
  upcxx::barrier();
  const auto find = [&](const char* name) { return reinterpret_cast<int (*)(int)>(dlsym(plugin, name)); };
  EXPECT_EQ(upcxx::rpc(neighbour(), find("plugin_triple"), 5).wait(), 15);
  EXPECT_EQ(find("plugin_rank_of")(neighbour()), neighbour());
  EXPECT_EQ(upcxx::rpc(neighbour(), static_cast<int (*)(int)>(&toupper), 'a').wait(), 'A');
}

TEST(Rpc, ArgumentsAndResultsOfEverySize) {
  for (const std::size_t count : {0, 2, 9, 120, 1020, 4090, 4100, 16400, 1000000}) {
    const auto reverse = [](Ints&& values) -> Ints&& {
      return std::reverse(values.begin(), values.end()), std::move(values);
    };
    const Ints got = upcxx::rpc(neighbour(), reverse, counting(count, 1)).wait();
    EXPECT_TRUE(Ints(got.rbegin(), got.rend()) == counting(count, 1)) << count;
  }
}

TEST(Rpc, RunsOnlyInUserLevelProgress) {
  static bool has_run;
  has_run = false;
  upcxx::rpc_ff(rank_me(),
                [] { has_run = upcxx::in_progress() && &upcxx::current_persona() == &upcxx::master_persona(); });
  for (int round = 0; round < 100; ++round) upcxx::progress(upcxx::progress_level::internal);
  EXPECT_FALSE(has_run);
  progress_until([] { return has_run; });
}

// More than the credit and the rings hold, from ranks that make no progress meanwhile.
TEST(Rpc, AFloodFromEveryRankArrivesWhole) {
  constexpr long count = 20000;
  upcxx::dist_object<std::pair<long, long>> tally({0, 0});
  const auto add = [](decltype(tally)& there, upcxx::view<int> values) {
    ++there->first, there->second += values.back();
  };
  const Ints values = counting(2000, 1);
  for (long i = 0; i < count; ++i)
    upcxx::rpc_ff(neighbour(), add, tally, upcxx::make_view(values.begin(), values.begin() + 1 + i % 2000));
  upcxx::discharge();
  progress_until([&] { return tally->first == count; });
  EXPECT_EQ(tally->second, count / 2000 * (2000 * 2001 / 2));
}

// A sweep that looked at every call under way would take minutes over these.
TEST(Rpc, ManyCallsAndThenOneWait) {
  constexpr long count = 120000;
  long sum = 0;
  const promise<> promised;
  future<> conjoined = upcxx::make_future();
  for (long i = 0; i < count / rank_n(); ++i) {
    upcxx::rpc(neighbour(), operation_cx::as_promise(promised), [] {});
    conjoined = upcxx::when_all(conjoined, upcxx::rpc(neighbour(-1), add_rank, 1).then([&](int got) { sum += got; }));
  }
  upcxx::when_all(promised.finalize(), conjoined).wait();
  EXPECT_EQ(sum, count / rank_n() * (1 + neighbour(-1)));
}

TEST(Rpc, ASenderFarAheadIsHeldBack) {
  if (rank_n() == 1) GTEST_SKIP();
  constexpr int count = 20000;
  static int calls;
  calls = 0;
  const long before = heap_in_use();
  long most = 0;
  upcxx::barrier();
  if (rank_me() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(400));
  const std::string text(10000, 't');
  for (int i = 0; rank_me() == 0 && i < count; ++i) {
    upcxx::rpc_ff(
        1, [](const std::string& got) { calls += got.back() == 't'; }, text);
    if (i % 1000 == 0) most = std::max(most, heap_in_use());
  }
  if (rank_me() == 1) most = heap_in_use();
  progress_until([] { return rank_me() != 1 || calls == count; });
  EXPECT_LT(most - before, 60 << 20);
}

TEST(Rpc, SeveralCompletionsEachGetTheResult) {
  const promise<std::string> promised;
  std::string passed;
  const auto [source, result] = upcxx::rpc(
      upcxx::world(), neighbour(),
      upcxx::source_cx::as_future() | operation_cx::as_future() | operation_cx::as_promise(promised) |
          operation_cx::as_lpc(upcxx::current_persona(), [&](std::string&& text) { passed = std::move(text); }),
      [] { return std::string(50, 'r'); });
  EXPECT_TRUE(source.is_ready());
  progress_until([&] { return !passed.empty(); });
  EXPECT_EQ(result.wait() + promised.finalize().wait() + passed, std::string(150, 'r'));
}

TEST(DistObject, AnRpcWaitsForTheObjectAtItsTarget) {
  static int early_calls;
  early_calls = 0;
  upcxx::barrier();
  if (rank_me() > 0) progress_until([] { return early_calls > 0; });
  upcxx::dist_object<int> object(10 * rank_me());
  if (rank_me() + 1 < rank_n()) {
    const future<int> value = object.fetch(rank_me() + 1);
    const auto await = [](upcxx::dist_id<int> id) {
      ++early_calls;
      EXPECT_FALSE(id.when_here().is_ready());
      return id.when_here().then([](upcxx::dist_object<int>& there) { return *there; });
    };
    EXPECT_EQ(upcxx::rpc(rank_me() + 1, await, object.id()).wait(), 10 * (rank_me() + 1));
    EXPECT_EQ(value.wait(), 10 * (rank_me() + 1));
  }
  upcxx::barrier();
}

TEST(DistObject, IsActivatedLaterAndKeepsItsNameWhenMoved) {
  upcxx::dist_object<std::string> first(upcxx::inactive, 3, 'a'), second;
  EXPECT_TRUE(first.has_value() && !first.is_active() && !second.has_value());
  first.emplace(std::to_string(rank_me()));
  first.activate(upcxx::world());
  const upcxx::dist_id<std::string> id = first.id();
  second = std::move(first);
  const upcxx::dist_object<std::string> third(std::move(second));
  EXPECT_EQ(&id.here(), &third);
  EXPECT_EQ(third.fetch(neighbour()).wait(), std::to_string(neighbour()));
  upcxx::barrier();
}

}  // namespace weft::test
