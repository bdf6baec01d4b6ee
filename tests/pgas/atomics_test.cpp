#include "harness.hpp"

namespace weft::test {
namespace {

using upcxx::atomic_op;
constexpr auto relaxed = std::memory_order_relaxed;

template <class T>
void check_arithmetic() {
  upcxx::atomic_domain<T> domain({atomic_op::store, atomic_op::load, atomic_op::fetch_sub, atomic_op::mul,
                                  atomic_op::fetch_min, atomic_op::fetch_max, atomic_op::dec,
                                  atomic_op::compare_exchange});
  const Shared<T> cells(2);
  const global_ptr<T> cell = cells.on(neighbour());
  std::vector<T> seen(1);
  domain.store(cell, 10, relaxed).wait();
  domain.fetch_sub(cell, 3, seen.data(), relaxed).wait();
  domain.mul(cell, 2, relaxed).wait();
  seen.push_back(domain.fetch_min(cell, 5, relaxed).wait());
  domain.dec(cell, relaxed).wait();
  seen.push_back(domain.compare_exchange(cell, 3, 9, relaxed).wait());
  seen.push_back(domain.compare_exchange(cell, 4, 8, relaxed).wait());
  seen.push_back(domain.fetch_max(cell, static_cast<T>(-1), relaxed).wait());
  seen.push_back(domain.load(cell, relaxed).wait());
  seen.push_back(domain.load(cell + 1, relaxed).wait());
  EXPECT_EQ(seen, (std::vector<T>{10, 14, 4, 4, 8, std::max<T>(8, static_cast<T>(-1)), 0}));
  domain.destroy();
  EXPECT_FALSE(domain.is_active());
}

}  // namespace

TEST(Atomics, ArithmeticOfEachType) {
  check_arithmetic<std::int32_t>();
  check_arithmetic<std::uint64_t>();
  check_arithmetic<float>();
  check_arithmetic<double>();
}

TEST(Atomics, NoUpdateIsLostAmongNearAndFarRanks) {
  constexpr int rounds = 300;
  upcxx::atomic_domain<long> domain(
      {atomic_op::fetch_inc, atomic_op::bit_or, atomic_op::bit_xor, atomic_op::fetch_bit_and});
  const Shared<long> cells(2);
  const global_ptr<long> counter = cells.on(0), bits = counter + 1;
  long sum = 0;
  for (int round = 0; round < rounds; ++round) sum += domain.fetch_inc(counter, relaxed).wait();
  upcxx::when_all(domain.bit_or(bits, 2L << rank_me(), relaxed), domain.bit_xor(bits, 1, relaxed)).wait();
  const long total = long{rounds} * rank_n();
  EXPECT_EQ(upcxx::reduce_all(sum, upcxx::op_fast_add).wait(), total * (total - 1) / 2);
  EXPECT_EQ(domain.fetch_bit_and(bits, -1, relaxed).wait(), (2L << rank_n()) - 2 + rank_n() % 2);
  domain.destroy();
}

}  // namespace weft::test
