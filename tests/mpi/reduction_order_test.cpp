// Reductions in which the order of the operands, or a root's own operand, is easily lost.
#include "support/collective_forms.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

// A buffer of 2x2 matrices, stored by rows. With `spaced`, each lies before its own address, between two gaps.
class NonCommutative : public testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  static constexpr int counts[] = {1, 9, 9000};

  static int stride() { return spaced ? 6 : 4; }
  static int first_entry() { return spaced ? -5 : 0; }
  static int* origin(Ints& buffer) { return buffer.data() + (spaced ? stride() : 0); }

  static Type choose_matrix_type(bool with_gaps) {
    spaced = with_gaps;
    const int offset = first_entry();
    const Type entries(MPI_Type_create_indexed_block, 1, 4, &offset, MPI_UNSIGNED);
    const MPI_Aint extent = stride() * sizeof(unsigned);
    return Type(MPI_Type_create_resized, entries, spaced ? -extent : 0, extent);
  }

  static void multiply(void* in, void* inout, int* count, MPI_Datatype*) {
    const int step = stride();
    const unsigned* a = static_cast<unsigned*>(in) + first_entry();
    unsigned* b = static_cast<unsigned*>(inout) + first_entry();
    for (int i = 0; i < *count; ++i, a += step, b += step) {
      const unsigned top_left = a[0] * b[0] + a[1] * b[2], top_right = a[0] * b[1] + a[1] * b[3];
      b[2] = a[2] * b[0] + a[3] * b[2];
      b[3] = a[2] * b[1] + a[3] * b[3];
      b[0] = top_left;
      b[1] = top_right;
    }
  }

  static Ints matrices_of(int process, int count) {
    Ints buffer = pattern(process, count * stride());
    int* values = buffer.data();
    for (int i = 0; spaced && i < count; ++i) values[6 * i] = values[6 * i + 5] = untouched;
    return buffer;
  }

  static Ints serial_product(int processes, int count) {
    Ints product = matrices_of(processes - 1, count);
    for (int process = processes - 2; process >= 0; --process) {
      Ints factor = matrices_of(process, count);
      multiply(origin(factor), origin(product), &count, nullptr);
    }
    return product;
  }

  // Reduces `count` matrices from each rank in each form. The receive buffer must then start with `expected`.
  void check(int count, const Ints& expected, const std::function<Operation(Form, const void*, void*)>& bind) const {
    for (Form form : forms) {
      Ints mine = matrices_of(rank, count), result = in_place ? mine : blank(mine.size());
      bind(form, in_place ? MPI_IN_PLACE : origin(mine), origin(result)).run();
      EXPECT_INTS(slice(result, 0, expected.size()), expected) << name_of(form) << ", count " << count;
    }
  }

  // Static, because the operation has no other way to see it.
  static inline bool spaced;
  const bool in_place = std::get<0>(GetParam());
  const Type type = choose_matrix_type(std::get<1>(GetParam()));
  const Op op{MPI_Op_create, multiply, 0};
};

TEST_P(NonCommutative, ReduceAtEachRoot) {
  for (int count : counts) {
    const Ints product = serial_product(ranks, count);
    for (int root = 0; root < ranks; ++root)
      check(count, rank == root ? product : Ints{}, [&](Form form, const void* from, void* to) {
        return reduce(form, in_place && rank != root ? to : from, rank == root ? to : nullptr, count, type, op, root,
                      world);
      });
  }
}

TEST_P(NonCommutative, Allreduce) {
  for (int count : counts)
    check(count, serial_product(ranks, count),
          [&](Form form, const void* from, void* to) { return allreduce(form, from, to, count, type, op, world); });
}

TEST_P(NonCommutative, Scans) {
  for (int count : counts) {
    check(count, serial_product(rank + 1, count),
          [&](Form form, const void* from, void* to) { return scan(form, from, to, count, type, op, world); });
    check(count, rank > 0 ? serial_product(rank, count) : Ints{},
          [&](Form form, const void* from, void* to) { return exscan(form, from, to, count, type, op, world); });
  }
}

TEST_P(NonCommutative, ReduceScatter) {
  for (int count : counts) {
    const int share = count / 2 + 1, total = share * ranks;
    const Ints expected = slice(serial_product(ranks, total), rank * share * stride(), share * stride());
    const Ints shares(ranks, share);
    check(total, expected, [&](Form form, const void* from, void* to) {
      return reduce_scatter_block(form, from, to, share, type, op, world);
    });
    check(total, expected, [&](Form form, const void* from, void* to) {
      return reduce_scatter(form, from, to, shares.data(), type, op, world);
    });
  }
}

// For teams so wide that small data goes through a tree.
TEST_P(NonCommutative, FewElements) {
  for (int count : {1, 9}) {
    const Ints product = serial_product(ranks, count);
    check(count, product,
          [&](Form form, const void* from, void* to) { return allreduce(form, from, to, count, type, op, world); });
    check(count, rank == ranks / 2 ? product : Ints{}, [&](Form form, const void* from, void* to) {
      return reduce(form, in_place && rank != ranks / 2 ? to : from, to, count, type, op, ranks / 2, world);
    });
  }
  check(
      ranks, slice(serial_product(ranks, ranks), rank * stride(), stride()),
      [&](Form form, const void* from, void* to) { return reduce_scatter_block(form, from, to, 1, type, op, world); });
}

INSTANTIATE_TEST_SUITE_P(, NonCommutative, testing::Combine(testing::Bool(), testing::Bool()), [](const auto& info) {
  return std::string(std::get<0>(info.param) ? "InPlace" : "OutOfPlace") +
         (std::get<1>(info.param) ? "WithNegativeBound" : "");
});

// Wherever the one with another count stands in the tree.
TEST_F(ErrorsReturn, EveryRankOfAWideTeamLearnsOfAMismatch) {
  SKIP_BELOW_RANKS(17);
  for (int odd_one : {0, 1, 8, 9, ranks - 1}) {
    const Ints mine(2, 1);
    Ints sum = blank(2);
    EXPECT_CLASS(MPI_Allreduce(mine.data(), sum.data(), 1 + (rank == odd_one), MPI_INT, MPI_SUM, world),
                 MPI_ERR_TRUNCATE);
    EXPECT_INTS(sum, blank(2));
    EXPECT_EQ(sum_over(world, 1), ranks);
  }
}

bool is_one_node() {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const char* const shm = std::getenv("WEFT_SHM");
  return ask(MPI_Comm_size, node) == ranks && (!shm || shm != std::string_view("off"));
}

// `collective(input, output, count)` is called with counts on both sides of the switches between a node's algorithms.
// Between nodes, different algorithms end in a deadlock report. No rank may hang here, and the next collective must be
// right. `notices` is whether this rank must get an error.
void disagree_on_count(bool notices, const std::function<int(const int*, int*, int)>& collective) {
  std::vector<std::pair<int, int>> pairs{{0, 1}, {2, 5}};
  if (is_one_node() || ranks == 2) pairs.insert(pairs.end(), {{2, 5000}, {7000, 9000}, {20'000, 40'000}, {3, 140'000}});
  for (const auto& [fewer, more] : pairs) {
    const Ints input(more * ranks, 1);
    Ints output = input;
    for (const int odd_one : {0, ranks - 1})
      for (const bool has_fewer : {false, true}) {
        const int code = collective(input.data(), output.data(), (rank == odd_one) == has_fewer ? fewer : more);
        if (notices) {
          EXPECT_CLASS(code, MPI_ERR_TRUNCATE) << fewer << " and " << more << ", rank " << odd_one;
        }
        ASSERT_EQ(sum_over(world, more), more * ranks);
      }
  }
}

class Disagreement : public ErrorsReturn {
  void SetUp() override {
    if (ranks == 1 || ranks > 16) GTEST_SKIP();
  }
};

TEST_F(Disagreement, OnTheCountOfAnAllreduce) {
  disagree_on_count(
      true, [](auto in, auto out, int count) { return MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world); });
}

TEST_F(Disagreement, OnTheCountOfAReduce) {
  disagree_on_count(
      rank == 1, [](auto in, auto out, int count) { return MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, 1, world); });
}

TEST_F(Disagreement, OnTheCountOfAReduceScatter) {
  disagree_on_count(true, [](auto in, auto out, int count) {
    return MPI_Reduce_scatter_block(in, out, count, MPI_INT, MPI_SUM, world);
  });
}

TEST_F(Disagreement, OnTheCountOfAnAlltoall) {
  disagree_on_count(
      true, [](auto in, auto out, int count) { return MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, world); });
}

TEST_F(Disagreement, OnTheRoomForALargeAlltoall) {
  constexpr int count = 40'000;
  const Ints input(count * ranks, 1);
  Ints output = input;
  for (const int room : {0, 1, count - 1}) {
    const int code =
        MPI_Alltoall(input.data(), count, MPI_INT, output.data(), rank == 1 ? room : count, MPI_INT, world);
    EXPECT_CLASS(code, rank == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  }
}

// The largest block is the same on all ranks.
TEST_F(Disagreement, OnOneCountOfAnAllgatherv) {
  if (ranks != 2) GTEST_SKIP();
  const Ints counts{100, rank == 0 ? 1 : 50}, offsets{0, 100};
  Ints all = blank(200);
  const int code = MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, all.data(), counts.data(), offsets.data(), MPI_INT, world);
  if (rank == 0) {
    EXPECT_CLASS(code, MPI_ERR_TRUNCATE);
  }
}

TEST_F(Disagreement, OnWhetherThereIsAnyData) {
  int value = 1;
  const int count = rank > 0, last = ranks - 1;
  const int scanned = MPI_Scan(MPI_IN_PLACE, &value, count, MPI_INT, MPI_SUM, world);
  if (is_one_node() || rank == 1) {
    EXPECT_CLASS(scanned, rank > 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  }
  const int broadcast = MPI_Bcast(&value, count, MPI_INT, 0, world);
  EXPECT_CLASS(broadcast, rank > 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  const Comm both = uneven_intercommunicator();
  int sum = 0;
  EXPECT_CLASS(MPI_Allreduce(&last, &sum, rank % 3 == 0, MPI_INT, MPI_SUM, both), MPI_ERR_TRUNCATE);
  EXPECT_EQ(sum_over(world, 1), ranks);
}

// The scattered message has been matched, and is still to be streamed, when the root meets the wrong call.
TEST_F(Disagreement, LeavesNoReceiveBehind) {
  SKIP_BELOW_RANKS(3);
  const Comm three(MPI_Comm_split, world, rank < 3 ? 0 : MPI_UNDEFINED, 0);
  const Ints sent = pattern(rank, 2 * large_count), counts{0, large_count, 1}, offsets{0, 0, large_count};
  Ints received = blank(large_count + 1);
  if (rank == 0) sleep_milliseconds(100);
  if (rank < 2) {
    const int code = MPI_Gatherv(sent.data(), rank, Type(MPI_Type_vector, large_count, 1, 2, MPI_INT), received.data(),
                                 counts.data(), offsets.data(), MPI_INT, 0, three);
    EXPECT_CLASS(code, rank == 0 ? MPI_ERR_OTHER : MPI_SUCCESS);
  }
  if (rank == 2) MPI_Gather(sent.data(), 1, MPI_INT, nullptr, 0, MPI_INT, 0, three);
  overwrite(received, blank(large_count + 1));
  MPI_Barrier(world);
  EXPECT_INTS(received, blank(large_count + 1));
}

// A board stages whole elements.
TEST(Staging, OfAVeryLargeElementIsGivenBack) {
  if (ranks != 2) GTEST_SKIP();
  constexpr int count = 3 << 20;
  const Type element(MPI_Type_contiguous, count, MPI_INT);
  const auto keep_right = [](void*, void*, int*, MPI_Datatype*) {};
  const Op op(MPI_Op_create, +keep_right, 0);
  const Comm comm(MPI_Comm_dup, world);
  Ints values = pattern(rank, count);
  const long before = process_kibibytes("RssShmem");
  MPI_Allreduce(MPI_IN_PLACE, values.data(), 1, element, op, comm);
  MPI_Barrier(world);
  EXPECT_LT(process_kibibytes("RssShmem") - before, 8 << 10);
  EXPECT_INTS(values, pattern(1, count));
}

TEST(InPlaceIreduce, KeepsTheRootsOwnContribution) {
  for (int count = 1; count <= 1 << 18; count *= 2)
    for (int root = 0; root < ranks; ++root) {
      Ints values = sequence(1 << rank, count, 0);
      wait_for(post(MPI_Ireduce, rank == root ? MPI_IN_PLACE : values.data(), rank == root ? values.data() : nullptr,
                    count, MPI_INT, MPI_SUM, root, world));
      EXPECT_INTS(values, sequence(rank == root ? (1 << ranks) - 1 : 1 << rank, count, 0)) << "root " << root;
    }
}

}  // namespace
}  // namespace weft::test
