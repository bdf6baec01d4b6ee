#include <deque>
#include <fstream>

#include "harness.hpp"

namespace weft::test {
namespace {

long shared_bytes_resident() {
  std::ifstream status("/proc/self/status");
  long kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "RssShmem:") status >> kibibytes;
  return kibibytes << 10;
}

void make_and_free_everything(int count) {
  const Shared<long> cells(count);
  const global_ptr<long> there = cells.on(neighbour());
  upcxx::atomic_domain<long> domain({upcxx::atomic_op::fetch_add});
  std::deque<upcxx::dist_object<int>> objects;
  std::deque<upcxx::team> teams;
  std::vector<global_ptr<char>> blocks;
  const std::vector<promise<int>> unkept(count);
  future<> all = upcxx::make_future();
  const auto add = [&](const auto& result) { all = upcxx::when_all(all, result.then([](const auto&...) {})); };
  for (int i = 0; i < count; ++i) {
    blocks.push_back(upcxx::allocate<char>(1 + i % 500));
    add(objects.emplace_back(i).fetch(neighbour()));
    add(upcxx::rpc(
        neighbour(), [](const Ints& values) { return values; }, Ints(i % 100 ? 3 : 10 * i)));
    add(upcxx::master_persona().lpc([] {}));
    if (i % 10 != 0) continue;
    add(upcxx::rput(1L, there + i, operation_cx::as_future() | upcxx::remote_cx::as_rpc([] {})));
    add(upcxx::rget(there + i + 1));
    add(domain.fetch_add(there + i + 2, 1, std::memory_order_relaxed));
    add(upcxx::reduce_all(i, upcxx::op_fast_add));
    if (i % 100 == 0) add(upcxx::barrier_async(teams.emplace_back(upcxx::world().split(0, 0))));
  }
  all.wait();
  upcxx::barrier();
  for (upcxx::team& team : teams) team.destroy();
  for (const global_ptr<char> block : blocks) upcxx::deallocate(block);
  domain.destroy();
}

// A thread gives up its spare blocks now and then.
long settled_heap() {
  for (int round = 0; round < 130; ++round) upcxx::barrier();
  return heap_in_use();
}

}  // namespace

TEST(Leaks, TheHeapsAreBackAfterGrowingAndShrinkingRounds) {
  if (rank_n() > 3) GTEST_SKIP();
  make_and_free_everything(1000);
  const long heap = settled_heap(), shared = upcxx::shared_segment_used();
  for (const int count : {10, 100, 2000, 10000, 2000, 100, 10}) make_and_free_everything(count);
  EXPECT_LT(settled_heap() - heap, 256 << 10);
  EXPECT_EQ(upcxx::shared_segment_used(), shared);
}

TEST(Leaks, TheSharedHeapGivesBackThePagesOfManySmallBlocks) {
  if (rank_me() != 0) return;
  const long before = shared_bytes_resident();
  std::vector<global_ptr<char>> blocks(100);
  for (global_ptr<char>& block : blocks) std::fill_n((block = upcxx::allocate<char>(1 << 20)).local(), 1 << 20, 1);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const global_ptr<char> block = blocks[i * 37 % blocks.size()];
    EXPECT_EQ(block.local()[0] + block.local()[(1 << 20) - 1], 2);
    upcxx::deallocate(block);
  }
  EXPECT_LT(shared_bytes_resident() - before, 40 << 20);
}

}  // namespace weft::test
