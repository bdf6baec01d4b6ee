// A window's lock, against a queue. Its counters start just short of their wrap.
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <random>

#include "remote/control.hpp"

namespace weft::remote {
namespace {

TEST(TicketLock, GrantsInOrderAcrossTheWrapOfBothHalves) {
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    TicketLock lock;
    std::vector<TicketLock::Ticket> queue;
    for (int step = 0; step < 60; ++step) {
      const auto is_exclusive = [](TicketLock::Ticket ticket) { return ticket.mode == LockMode::exclusive; };
      const std::size_t readers = std::ranges::find_if(queue, is_exclusive) - queue.begin();
      const std::size_t holders = std::max<std::size_t>(readers, 1);
      for (std::size_t i = 0; i < queue.size(); ++i) ASSERT_EQ(lock.is_granted(queue[i]), i < holders) << seed;
      if (queue.empty() || random() % 5 < 3) {
        queue.push_back(lock.ask(random() % 2 ? LockMode::shared : LockMode::exclusive));
      } else {
        const auto holder = queue.begin() + random() % holders;
        lock.release(holder->mode);
        queue.erase(holder);
      }
    }
  }
}

TEST(TicketLock, AReleaseWakesOnlyTheRanksWhoseTurnItIs) {
  using enum LockMode;
  std::array<Control, 7> controls;
  std::list<LockWait> waits;
  const auto wait = [&](int rank, int target, LockMode mode) {
    waits.emplace_back(controls, controls[rank], rank, controls[target], controls[target].lock.ask(mode));
  };
  const auto woken_by_release = [&](int target, LockMode mode) {
    controls[target].lock.release(mode);
    std::vector<int> ranks;
    for (int rank = 0; rank < std::ssize(controls); ++rank)
      if (may_be_next(controls, controls[rank], controls[target])) ranks.push_back(rank);
    return ranks;
  };
  for (const int target : {0, 1}) controls[target].lock.ask(exclusive);
  wait(1, 0, exclusive);
  wait(2, 0, shared);
  wait(3, 0, shared);
  wait(4, 0, exclusive);
  wait(5, 1, exclusive);
  EXPECT_EQ(woken_by_release(0, exclusive), std::vector{1});
  waits.pop_front();
  EXPECT_EQ(woken_by_release(0, exclusive), (std::vector{2, 3}));
  waits.pop_front();
  waits.pop_front();
  EXPECT_EQ(woken_by_release(0, shared), std::vector<int>{});
  EXPECT_EQ(woken_by_release(0, shared), std::vector{4});
  waits.pop_front();
  wait(5, 0, shared);  // a second thread
  EXPECT_EQ(woken_by_release(0, exclusive), std::vector{5});
}

}  // namespace
}  // namespace weft::remote
