#include <random>

#include "harness.hpp"

namespace weft::test {

using upcxx::remote_cx;
using upcxx::source_cx;

TEST(Transfers, OfEverySize) {
  for (const std::size_t count : {0, 1, 9, 1000, 1100, 20000, 600001}) {
    const Shared<int> array(count + 1);
    const global_ptr<int> there = array.on(neighbour()) + 1;
    const Ints sent = counting(count + 1, rank_me());
    Ints got(count + 1, rank_me() + static_cast<int>(count));
    upcxx::rput(sent.data(), there, count).then([&] { return upcxx::rget(there, got.data(), count); }).wait();
    EXPECT_TRUE(got == sent) << count;
    upcxx::barrier();
    EXPECT_TRUE(Ints(array.own() + 1, array.own() + 1 + count) == counting(count, neighbour(-1)) && array.own()[0] == 0)
        << count;
  }
}

TEST(Transfers, ManyAtOnceOnOnePromise) {
  constexpr int count = 3000;
  const Shared<int> array(count);
  const global_ptr<int> there = array.on(neighbour());
  const promise<> all;
  for (int i = 0; i < count; ++i) upcxx::rput(i, there + i, operation_cx::as_promise(all));
  all.finalize().wait();
  upcxx::barrier();
  EXPECT_EQ(array.contents(), counting(count, 0));
}

TEST(Transfers, CompleteWhileTheTargetComputes) {
  const Shared<int> flags(2);
  const global_ptr<int> last = flags.on(rank_n() - 1);
  upcxx::barrier();
  if (rank_me() == 0) upcxx::rput(upcxx::rget(last).wait() + 1, last + 1).wait();
  while (rank_me() == rank_n() - 1 && __atomic_load_n(flags.own() + 1, __ATOMIC_ACQUIRE) == 0) usleep(100);
  EXPECT_EQ(flags.own()[1], rank_me() == rank_n() - 1);
}

TEST(Completions, EagerOnesMayBeReadyAndDeferredOnesNever) {
  const Shared<int> cell(1);
  const global_ptr<int> own = cell.on(rank_me());
  EXPECT_TRUE(upcxx::rput(3, own).is_ready());
  const promise<int> eager, deferred;
  const future<int> later = upcxx::rget(own, operation_cx::as_defer_future() | operation_cx::as_eager_promise(eager) |
                                                 operation_cx::as_defer_promise(deferred));
  EXPECT_TRUE(eager.finalize().is_ready());
  EXPECT_FALSE(deferred.finalize().is_ready() || later.is_ready());
  EXPECT_EQ(upcxx::when_all(eager.get_future(), deferred.get_future(), later).wait(), std::tuple(3, 3, 3));
}

TEST(Completions, AllKindsAtOnce) {
  constexpr int count = 50000;
  const Shared<int> array(count);
  upcxx::dist_object<Ints> seen_at_target({});
  const auto look = [](upcxx::dist_object<Ints>& seen, global_ptr<int> there, const std::string& text) {
    *seen = {there.local()[0], there.local()[count - 1], static_cast<int>(text.size())};
  };
  const global_ptr<int> there = array.on(neighbour());
  Ints sent = counting(count, 5);
  int calls = 0;
  const auto [source, operation] =
      upcxx::rput(sent.data(), there, count,
                  source_cx::as_buffered() | source_cx::as_future() | operation_cx::as_future() |
                      source_cx::as_lpc(upcxx::current_persona(), [&] { calls += 1; }) |
                      operation_cx::as_lpc(upcxx::default_persona(), [&] { calls += 10; }) |
                      remote_cx::as_rpc(look, seen_at_target, there, std::string("four")));
  sent.assign(count, -1);
  EXPECT_EQ(calls, 0);
  upcxx::when_all(source, operation).wait();
  progress_until([&] { return calls == 11 && !seen_at_target->empty(); });
  EXPECT_EQ(*seen_at_target, (Ints{5, count + 4, 4}));
}

TEST(Noncontiguous, StridedTransposesAndReverses) {
  constexpr std::ptrdiff_t rows = 70, columns = 50, size = sizeof(int);
  const Shared<int> matrix(rows * columns);
  const global_ptr<int> there = matrix.on(neighbour());
  const Ints sent = counting(rows * columns, 0);
  upcxx::rput_strided<2>(sent.data(), {{size, columns * size}}, there, {{rows * size, size}}, {{columns, rows}}).wait();
  Ints column(rows);
  upcxx::rget_strided<1>(there + (2 * rows - 1), {{-size}}, column.data(), {{size}}, {{rows}}).wait();
  upcxx::rget_strided<2>(there, {{size, size}}, column.data(), {{size, size}}, {{3, 0}}).wait();
  for (int row = 0; row < rows; ++row) EXPECT_EQ(column[row], (rows - 1 - row) * columns + 1);
}

TEST(Noncontiguous, RegularRunsOfUnequalLength) {
  const Shared<int> array(12);
  const global_ptr<int> there = array.on(neighbour());
  Ints values = counting(6, 1);
  const std::list<int*> here{&values[3], &values[0]};
  const std::vector<global_ptr<int>> spread{there + 9, there, there + 4};
  upcxx::rput_regular(here.begin(), here.end(), 3, spread.begin(), spread.end(), 2).wait();
  upcxx::rget_regular(spread.rbegin(), spread.rend(), 2, here.begin(), here.end(), 3).wait();
  EXPECT_EQ(values, (Ints{1, 4, 5, 2, 3, 6}));
  upcxx::barrier();
  EXPECT_EQ(array.contents(), (Ints{6, 1, 0, 0, 2, 3, 0, 0, 0, 4, 5, 0}));
}

// The second array is too large for the heap's first chunk, so the runs lie far apart.
TEST(Noncontiguous, RandomIrregularRunsAgreeWithAModel) {
  constexpr int span = 4000;
  const Shared<int> small(span), large(5 << 20);
  const std::array there{small.on(neighbour()), large.on(neighbour())};
  std::array<Ints, 2> model{Ints(span), Ints(span)};
  std::mt19937 random(rank_me());
  for (int round = 0; round < 20; ++round) {
    Ints sent = counting(span, round * span), got(span);
    std::vector<std::pair<global_ptr<int>, int>> far;
    std::vector<std::tuple<int*, std::size_t>> from, to;
    int total = 0;
    for (int start = 0, length; start + (length = random() % 40) < span * round / 20; start += length + random() % 3) {
      const int which = random() % 2;
      far.emplace_back(there[which] + start, length);
      std::copy_n(&sent[total], length, &model[which][start]);
      total += length;
    }
    for (int start = 0, length; start < total; start += length) {
      from.emplace_back(&sent[start], length = std::min<int>(random() % 90, total - start));
      to.emplace_back(&got[start], length);
    }
    upcxx::rput_irregular(from.begin(), from.end(), far.begin(), far.end()).wait();
    upcxx::rget_irregular(far.begin(), far.end(), to.begin(), to.end()).wait();
    EXPECT_TRUE(std::equal(got.begin(), got.begin() + total, sent.begin())) << round;
    for (const int which : {0, 1}) {
      upcxx::rget(there[which], got.data(), span).wait();
      EXPECT_TRUE(got == model[which]) << round;
    }
  }
}

}  // namespace weft::test
