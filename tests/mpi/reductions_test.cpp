// Every predefined operation on every type that it is defined for, and operations of the user's.
#include <algorithm>

#include "support/harness.hpp"
#include "support/predefined_types.hpp"

namespace weft::test {
namespace {

// Long enough for several vectors of the smallest type, and odd so that a tail remains.
constexpr int length = 263;

// Small values keep sums and products exact in every type. They are negative, or have the top bit, in some places.
template <class Value>
Value sample(int process, int index) {
  const int number = process * process + index * (process + 1) + index / 7;
  const int small = process < 4 ? number % 5 - 2 : number % 3 - 1;
  if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<Value>(small);
  } else if constexpr (std::is_aggregate_v<Value>) {
    return {static_cast<decltype(Value::value)>(small), static_cast<decltype(Value::index)>((process * 3 + index) % 7)};
  } else {
    return Value(small, number % 2);
  }
}

template <class Value>
Value truth_sample(int process, int index) {
  return static_cast<Value>(sample<int>(process, index) != 0);
}

void expect_right(bool agrees, const char* call, const char* op_name, MPI_Datatype type) {
  EXPECT_TRUE(agrees) << call << " with " << op_name << " on " << type_name(type);
}

template <class Value>
void check(MPI_Op op, const char* op_name, MPI_Datatype type, Value (*combine)(Value, Value), Value (*make)(int, int)) {
  Value mine[length], result[length]{}, expected[length];
  for (int i = 0; i < length; ++i) {
    mine[i] = make(rank, i);
    expected[i] = make(0, i);
    for (int process = 1; process < ranks; ++process) expected[i] = combine(expected[i], make(process, i));
  }
  MPI_Allreduce(mine, result, length, type, op, world);
  // Whether a logical operation turns a lone nonzero operand into 1 is left open.
  if (ranks > 1) expect_right(std::equal(result, result + length, expected), "MPI_Allreduce", op_name, type);

  // Skipping the first element leaves the buffers off a vector's alignment.
  for (int i = 0; i < length; ++i) {
    result[i] = make(rank + 1, i);
    expected[i] = i == 0 ? result[i] : combine(mine[i], result[i]);
  }
  MPI_Reduce_local(mine + 1, result + 1, length - 1, type, op);
  expect_right(std::equal(result, result + length, expected), "MPI_Reduce_local", op_name, type);
}

// A visitor that checks `op` against an expression of `a` and `b`.
#define CHECK_ON(make, op, ...)                                                                        \
  []<class Value>(Value, MPI_Datatype type) {                                                          \
    check<Value>(                                                                                      \
        op, #op, type, [](Value a, Value b) { return static_cast<Value>(__VA_ARGS__); }, make<Value>); \
  }

void for_each_ordered(auto visit) {
  for_each_integer(visit);
  for_each_real(visit);
}

void for_each_number(auto visit) {
  for_each_ordered(visit);
  for_each_complex(visit);
}

void for_each_bit_field(auto visit) {
  for_each_integer(visit);
  visit(std::uint8_t{}, MPI_BYTE);
}

TEST(PredefinedOperations, MinAndMax) {
  for_each_ordered(CHECK_ON(sample, MPI_MIN, a < b ? a : b));
  for_each_ordered(CHECK_ON(sample, MPI_MAX, a > b ? a : b));
}

TEST(PredefinedOperations, SumAndProduct) {
  for_each_number(CHECK_ON(sample, MPI_SUM, a + b));
  // Two unsigned shorts would be multiplied as ints, and could overflow.
  for_each_number(CHECK_ON(sample, MPI_PROD, static_cast<std::conditional_t<sizeof a == 2, long, Value>>(a) * b));
}

TEST(PredefinedOperations, Bitwise) {
  for_each_bit_field(CHECK_ON(sample, MPI_BAND, a & b));
  for_each_bit_field(CHECK_ON(sample, MPI_BOR, a | b));
  for_each_bit_field(CHECK_ON(sample, MPI_BXOR, a ^ b));
}

TEST(PredefinedOperations, LogicalTakesAnyNonzeroIntegerAsTrue) {
  for_each_c_integer(CHECK_ON(sample, MPI_LAND, a && b));
  for_each_c_integer(CHECK_ON(sample, MPI_LOR, a || b));
  for_each_c_integer(CHECK_ON(sample, MPI_LXOR, !a != !b));
}

TEST(PredefinedOperations, LogicalOnBooleans) {
  for_each_boolean(CHECK_ON(truth_sample, MPI_LAND, a && b));
  for_each_boolean(CHECK_ON(truth_sample, MPI_LOR, a || b));
  for_each_boolean(CHECK_ON(truth_sample, MPI_LXOR, a != b));
}

TEST(PredefinedOperations, LocationsBreakTiesByTheLowerIndex) {
  for_each_pair(CHECK_ON(sample, MPI_MINLOC, (a.value == b.value ? a.index < b.index : a.value < b.value) ? a : b));
  for_each_pair(CHECK_ON(sample, MPI_MAXLOC, (a.value == b.value ? a.index < b.index : a.value > b.value) ? a : b));
}

TEST(PredefinedOperations, PaddedPairsSurviveALongReduction) {
  std::vector<Located<double>> pairs(100'000);
  for (int i = 0; i < std::ssize(pairs); ++i) pairs[i] = {static_cast<double>((i + rank) % ranks), rank};
  MPI_Allreduce(MPI_IN_PLACE, pairs.data(), pairs.size(), MPI_DOUBLE_INT, MPI_MINLOC, world);
  int wrong = 0;
  for (int i = 0; i < std::ssize(pairs); ++i) wrong += pairs[i].value != 0 || (i + pairs[i].index) % ranks != 0;
  EXPECT_EQ(wrong, 0);
}

MPI_Datatype expected_type;

template <class Count>
void add_pairs(void* in, void* inout, Count* count, MPI_Datatype* type) {
  EXPECT_EQ(*type, expected_type);
  for (Count i = 0; i < 2 * *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

void subtract_from_first(void* in, void* inout, int* count, MPI_Datatype*) {
  for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] = static_cast<int*>(in)[i] - static_cast<int*>(inout)[i];
}

TEST(UserOperations, AreGivenTheCallersDatatype) {
  const Type pair(MPI_Type_contiguous, 2, MPI_INT);
  expected_type = pair;
  const Op ops[] = {Op(MPI_Op_create, add_pairs<int>, 1), Op(MPI_Op_create_c, add_pairs<MPI_Count>, 1)};
  for (const Op& op : ops)
    for (int count : small_and_large) {
      Ints values = pattern(rank, 2 * count);
      MPI_Allreduce_c(MPI_IN_PLACE, values.data(), count, pair, op, world);
      EXPECT_INTS(values, sum_of_patterns(sequence(0, ranks), 2 * count));
    }
}

TEST(UserOperations, OutliveTheirHandle) {
  const Type pair(MPI_Type_contiguous, 2, MPI_INT);
  expected_type = pair;
  Ints values = pattern(rank, 2);
  const MPI_Request request =
      post(MPI_Iallreduce, MPI_IN_PLACE, values.data(), 1, pair, Op(MPI_Op_create, add_pairs<int>, 1), world);
  const Op successor(MPI_Op_create, subtract_from_first, 0);
  wait_for(request);
  EXPECT_INTS(values, sum_of_patterns(sequence(0, ranks), 2));
}

TEST(UserOperations, ReduceLocalTakesItsInputAsTheLeftOperand) {
  Ints values{1, 2};
  MPI_Reduce_local(Ints{10, 30}.data(), values.data(), 2, MPI_INT, Op(MPI_Op_create, subtract_from_first, 0));
  EXPECT_INTS(values, Ints{9, 28});
}

TEST(UserOperations, RememberWhetherTheyCommute) {
  EXPECT_TRUE(ask(MPI_Op_commutative, MPI_SUM));
  EXPECT_TRUE(ask(MPI_Op_commutative, Op(MPI_Op_create, add_pairs<int>, 1)));
  EXPECT_FALSE(ask(MPI_Op_commutative, Op(MPI_Op_create, subtract_from_first, 0)));
}

}  // namespace
}  // namespace weft::test
