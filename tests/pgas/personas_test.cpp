#include <mutex>
#include <thread>

#include "harness.hpp"

namespace weft::test {

using upcxx::persona;
using upcxx::persona_scope;

TEST(Personas, OnlyAnActiveOneRunsItsCallbacks) {
  persona other;
  std::mutex mutex;
  const future<persona*> runner = other.lpc([] { return &upcxx::current_persona(); });
  upcxx::progress();
  EXPECT_FALSE(runner.is_ready() || other.active_with_caller());
  persona_scope first(mutex, other);
  {
    const persona_scope moved(std::move(first)), again(upcxx::master_persona());
    EXPECT_EQ(&upcxx::top_persona_scope(), &again);
    EXPECT_EQ(runner.wait(), &other);
  }
  EXPECT_TRUE(upcxx::master_persona().active_with_caller() && !other.active_with_caller() && mutex.try_lock());
  mutex.unlock();
}

TEST(Personas, ThreadsCommunicateAtOnceAndAreAnsweredThemselves) {
  constexpr int thread_count = 3, rounds = 100;
  const Shared<int> cells(thread_count);
  const global_ptr<int> there = cells.on(neighbour());
  int finished = 0;
  std::vector<std::thread> threads(thread_count);
  for (int number = 0; number < thread_count; ++number)
    threads[number] = std::thread([&, number] {
      for (int round = 1; round <= rounds; ++round) {
        upcxx::rput(round, there + number).wait();
        EXPECT_EQ(upcxx::rpc(
                      neighbour(), [](global_ptr<int> cell) { return *cell.local(); }, there + number)
                      .wait(),
                  round);
      }
      EXPECT_EQ(upcxx::master_persona().lpc([&] { return ++finished, upcxx::rget(there + number); }).wait(), rounds);
      upcxx::master_persona().lpc_ff([&] { ++finished; });
    });
  progress_until([&] { return finished == 2 * thread_count; });
  for (std::thread& thread : threads) thread.join();
}

TEST(Personas, AnLpcCompletionOutlivesTheThreadThatAskedForIt) {
  const Shared<int> cell(1);
  *cell.own() = 7;
  upcxx::barrier();
  const promise<int> got;
  std::thread([&, there = cell.on(neighbour())] {
    upcxx::rget(there, operation_cx::as_lpc(upcxx::master_persona(), [&](int value) { got.fulfill_result(value); }));
    upcxx::discharge();
  }).join();
  EXPECT_EQ(got.get_future().wait(), 7);
}

TEST(Personas, AnLpcWakesASleepingThread) {
  const promise<int> got;
  std::thread late([&] {
    usleep(30000);
    upcxx::master_persona().lpc_ff([&] { got.fulfill_result(1); });
  });
  EXPECT_EQ(got.get_future().wait(), 1);
  late.join();
}

}  // namespace weft::test
