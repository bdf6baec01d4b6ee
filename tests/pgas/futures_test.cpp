#include <memory>

#include "harness.hpp"

namespace weft::test {

TEST(Futures, GiveOneValueAllOrNone) {
  int named = 4;
  const future<int, std::string, int&> three = upcxx::make_future<int, std::string, int&>(1, "two", named);
  EXPECT_EQ(three.result(), std::make_tuple(1, "two", 4));
  EXPECT_EQ(three.wait<1>(), "two");
  EXPECT_EQ(&three.result<2>(), &named);
  EXPECT_EQ(&three.result_reference<1>(), &future(three).result_reference<1>());
  static_assert(std::is_void_v<decltype(three.result<3>())>);
  static_assert(std::is_void_v<decltype(upcxx::make_future().wait())>);
  EXPECT_FALSE(future<>().is_ready());
  EXPECT_FALSE(future<int>().then([](int) {}).is_ready());
}

TEST(Futures, APromiseIsReadyWithItsLastDependency) {
  const promise<int> promised(2);
  promised.require_anonymous(2);
  int seen = 0;
  promised.get_future().then([&](int value) { seen = value; });
  promised.fulfill_result(7);
  promised.fulfill_anonymous(2);
  EXPECT_EQ(seen, 0);
  EXPECT_EQ(promised.finalize().result(), 7);
  EXPECT_EQ(seen, 7);
}

TEST(Futures, ThenWaitsForAFutureThatItsFunctionReturns) {
  const promise<> outer;
  const promise<std::unique_ptr<int>> inner;
  future<std::unique_ptr<int>> both = outer.get_future().then([inner] { return inner.get_future(); });
  outer.finalize();
  EXPECT_FALSE(both.is_ready());
  inner.fulfill_result(std::make_unique<int>(5));
  EXPECT_EQ(*std::move(both).wait(), 5);
}

TEST(Futures, AResultIsMovedOutOnlyIfNobodyElseCanSeeIt) {
  future<std::string> kept = upcxx::make_future(std::string(100, 'x'));
  const promise<> start;
  future<std::string> borrowed = start.get_future().then([&] { return kept; });
  start.finalize();
  EXPECT_EQ(future(kept).wait().size(), 100U);
  EXPECT_EQ(std::move(borrowed).wait().size(), 100U);
  EXPECT_EQ(kept.result().size(), 100U);
}

TEST(Futures, WhenAllJoinsFuturesAndValues) {
  const promise<int> first;
  const promise<> second;
  const future<int, char, double> all =
      upcxx::when_all(first.get_future(), 'c', second.get_future(), upcxx::to_future(0.5));
  second.finalize();
  EXPECT_FALSE(all.is_ready());
  first.fulfill_result(3);
  EXPECT_EQ(all.result(), std::make_tuple(3, 'c', 0.5));
  EXPECT_TRUE(upcxx::when_all().is_ready());
}

TEST(Futures, LongChainsNeedNoStack) {
  constexpr int length = 100000;
  const promise<int> start;
  future<int> chain = start.get_future();
  for (int link = 0; link < length; ++link)
    chain = upcxx::when_all(chain, upcxx::make_future()).then([](int value) { return value + 1; });
  start.fulfill_result(0);
  EXPECT_EQ(chain.result(), length);
}

TEST(Futures, CallbacksAndValuesAreFreed) {
  const auto counted = std::make_shared<int>(1);
  {
    const promise<std::shared_ptr<int>> promised;
    const auto copy = upcxx::when_all(promised.get_future(), counted).then([counted](auto& a, auto&) { return a; });
    promised.fulfill_result(counted);
  }
  EXPECT_EQ(counted.use_count(), 1);
}

}  // namespace weft::test
