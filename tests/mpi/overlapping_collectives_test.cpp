// Collectives that are in flight together, or along with point-to-point traffic.
#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "support/blocks.hpp"
#include "support/collective_forms.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

// One collective with its own buffers. The number chooses its kind, size and data.
class Job {
 public:
  Job(Form form, int number, MPI_Comm comm) : operation(bind(form, number, comm)) {}
  void check() const { EXPECT_INTS(received_, expected_); }

 private:
  Operation bind(Form form, int number, MPI_Comm comm) {
    const int count = std::array{1, 700, 40'000}[number % 3], root = number % ranks;
    const Ints seeds = sequence(number * ranks, ranks);
    sent_ = pattern(seeds[rank], count);
    received_ = blank(count);
    switch (number % 5) {
      case 0:
        expected_ = sum_of_patterns(seeds, count);
        return allreduce(form, sent_.data(), received_.data(), count, MPI_INT, MPI_SUM, comm);
      case 1:
        expected_ = pattern(seeds[root], count);
        if (rank == root) received_ = sent_;
        return bcast(form, received_.data(), count, MPI_INT, root, comm);
      case 2:
        expected_ = Blocks(Ints(ranks, count), false).filled(seeds);
        received_ = blank(expected_.size());
        return allgather(form, sent_.data(), count, MPI_INT, received_.data(), count, MPI_INT, comm);
      case 3:
        expected_ = rank == root ? sum_of_patterns(seeds, count) : received_;
        return reduce(form, sent_.data(), received_.data(), count, MPI_INT, MPI_SUM, root, comm);
      default:
        expected_ = sum_of_patterns(slice(seeds, 0, rank + 1), count);
        return scan(form, sent_.data(), received_.data(), count, MPI_INT, MPI_SUM, comm);
    }
  }

  Ints sent_, received_, expected_;

 public:
  Operation operation;
};

// Every kind in every size.
constexpr int job_kinds = 15;

class Outstanding : public testing::TestWithParam<Form> {
 protected:
  static std::deque<Job> make_jobs(int count, MPI_Comm comm) {
    std::deque<Job> jobs;
    for (int number = 0; number < count; ++number) jobs.emplace_back(GetParam(), number, comm);
    return jobs;
  }

  static std::deque<Job> start_jobs(int count, MPI_Comm comm = world) {
    std::deque<Job> jobs = make_jobs(count, comm);
    for (Job& job : jobs) job.operation.start();
    return jobs;
  }

  static Ints order_of_this_rank(int count) {
    Ints order = sequence(0, count);
    std::shuffle(order.begin(), order.end(), std::mt19937(rank));
    return order;
  }

  static void finish(std::deque<Job>& jobs) {
    for (int index : order_of_this_rank(jobs.size())) {
      jobs[index].operation.wait();
      jobs[index].check();
    }
  }
};

TEST_P(Outstanding, RanksCompleteThemInDifferentOrders) {
  auto jobs = start_jobs(5 * job_kinds);
  finish(jobs);
}

TEST_P(Outstanding, TestingAloneCompletesThem) {
  auto jobs = start_jobs(job_kinds);
  for (Job& job : jobs) {
    while (!job.operation.test()) continue;
    job.check();
  }
}

TEST_P(Outstanding, BlockingCollectivesRunInBetween) {
  auto jobs = make_jobs(job_kinds, world);
  for (int number = 0; number < job_kinds; ++number) {
    jobs[number].operation.start();
    Job blocking(Form::blocking, job_kinds + number + 1, world);
    blocking.operation.run();
    blocking.check();
  }
  finish(jobs);
}

TEST_P(Outstanding, CommunicatorsStartThemInDifferentOrders) {
  const Comm other(MPI_Comm_dup, world);
  std::deque<Job> jobs[] = {make_jobs(job_kinds, world), make_jobs(job_kinds, other)};
  for (int which : {rank % 2, 1 - rank % 2})
    for (Job& job : jobs[which]) job.operation.start();
  for (auto& some : jobs) finish(some);
}

TEST_P(Outstanding, TheyAdvanceWhileARankWaitsInAReceive) {
  auto jobs = start_jobs(job_kinds);
  if (rank > 0) {
    EXPECT_INTS(receive_ints(1, left, 0), pattern(left, 1));
  }
  finish(jobs);
  if (right > 0) send_pattern(rank, 1, right, 0);
}

TEST_P(Outstanding, StartingDoesNotWaitForOtherRanks) {
  auto jobs = make_jobs(job_kinds, world);
  if (rank > 0) receive_ints(0, left, 0);
  for (Job& job : jobs) job.operation.start();
  if (right > 0) send_pattern(rank, 0, right, 0);
  finish(jobs);
}

TEST_P(Outstanding, TheyOutliveTheirCommunicator) {
  auto jobs = start_jobs(job_kinds, Comm(MPI_Comm_dup, world));
  finish(jobs);
}

TEST_P(Outstanding, AWildcardReceiveTakesNothingOfTheirs) {
  int token = untouched;
  const MPI_Request wildcard = post(MPI_Irecv, &token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world);
  auto jobs = start_jobs(job_kinds);
  finish(jobs);
  MPI_Send(&rank, 1, MPI_INT, right, 5, world);
  EXPECT_INTS(envelope_of(wait_for(wildcard)), Ints{left, 5, 1});
  EXPECT_EQ(token, left);
}

// More than a round of progress looks at. The first rank has them all under way, and the others take one at a time.
TEST_P(Outstanding, ManyEndInAnyOrderOnManyCommunicators) {
  constexpr int count = 150;
  std::vector<Comm> comms;
  std::vector<Operation> sums;
  Ints values = sequence(0, count), order = values;
  for (int& value : values)
    sums.push_back(
        allreduce(GetParam(), MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comms.emplace_back(MPI_Comm_dup, world)));
  std::shuffle(order.begin(), order.end(), std::mt19937(ranks));
  if (rank == 0) {
    for (Operation& sum : sums) sum.start();
    for (Operation& sum : sums) sum.wait();
  } else {
    for (int index : order) sums[index].run();
  }
  EXPECT_INTS(values, sequence(0, count, ranks));
}

// If each round of progress looked at them all, these would take many minutes.
TEST(NonblockingCollectives, VeryManyOnOneCommunicator) {
  if (ranks > 2) GTEST_SKIP();
  constexpr int count = 40'000;
  Ints values = sequence(0, count);
  Requests requests;
  for (int& value : values) requests.push_back(post(MPI_Iallreduce, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, world));
  wait_for_all(requests);
  EXPECT_INTS(values, sequence(0, count, ranks));
}

INSTANTIATE_TEST_SUITE_P(, Outstanding, testing::Values(Form::nonblocking, Form::persistent),
                         [](const auto& form) { return name_of(form.param); });

TEST(BlockingCollectives, AdvanceAReceiveThatAnotherRankWaitsOn) {
  for (int number = 0; number < job_kinds; ++number) {
    Ints received = blank(large_count);
    const MPI_Request receive = post(MPI_Irecv, received.data(), large_count, MPI_INT, left, 0, world);
    if (rank % 2) sleep_milliseconds(1);
    MPI_Ssend(pattern(rank, large_count).data(), large_count, MPI_INT, right, 0, world);
    Job job(Form::blocking, number, world);
    job.operation.run();
    job.check();
    wait_for(receive);
    EXPECT_INTS(received, pattern(left, large_count));
  }
}

TEST(BlockingCollectives, ARootFarAheadOverwritesNothing) {
  constexpr int count = 3000;
  const Ints expected = pattern(0, count);
  Ints values = rank == 0 ? expected : blank(count), sums = blank(count);
  if (rank > 0) sleep_milliseconds(20);
  for (int& value : values) MPI_Bcast(&value, 1, MPI_INT, 0, world);
  EXPECT_INTS(values, expected);

  if (rank == 0) sleep_milliseconds(20);
  for (int i = 0; i < count; ++i) MPI_Reduce(&values[i], &sums[i], 1, MPI_INT, MPI_SUM, 0, world);
  EXPECT_INTS(sums, rank == 0 ? sum_of_patterns(Ints(ranks, 0), count) : blank(count));
}

TEST(BlockingCollectives, KindsSizesAndCommunicatorsAlternate) {
  const Comm other(MPI_Comm_dup, world);
  std::mt19937 same_on_all_ranks;  // NOLINT(bugprone-random-generator-seed)
  for (int step = 0; step < 300; ++step) {
    const int number = same_on_all_ranks() % 1000;
    Job job(Form::blocking, number, same_on_all_ranks() % 2 ? MPI_Comm{other} : world);
    job.operation.run();
    job.check();
  }
}

TEST(PersistentCollectives, StartallTakesThemInAnyOrder) {
  int mine = 0, sum = untouched, largest = untouched;
  Requests requests{post(MPI_Allreduce_init, &mine, &sum, 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL),
                    post(MPI_Allreduce_init, &mine, &largest, 1, MPI_INT, MPI_MAX, world, MPI_INFO_NULL)};
  if (rank % 2) std::swap(requests[0], requests[1]);
  for (int round = 0; round < 20; ++round) {
    mine = rank + round;
    MPI_Startall(2, requests.data());
    wait_for_all(requests);
    EXPECT_EQ(sum, ranks * (ranks - 1) / 2 + ranks * round);
    EXPECT_EQ(largest, ranks - 1 + round);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(NonblockingCollectives, OutliveTheirDatatype) {
  const Ints expected = pattern(0, large_count);
  Ints buffer = rank == 0 ? expected : blank(large_count);
  const MPI_Request request =
      post(MPI_Ibcast, buffer.data(), 1, Type(MPI_Type_vector, large_count, 1, 1, MPI_INT), 0, world);
  const Type successor(MPI_Type_vector, 2, 1, 5, MPI_CHAR);
  wait_for(request);
  EXPECT_INTS(buffer, expected);
}

TEST(LargeCountCollectives, TakeWideCountsAndDisplacements) {
  const Blocks blocks(Ints(ranks, small_count), true);
  const std::vector<MPI_Count> counts(ranks, small_count);
  const Addresses offsets(blocks.offsets.begin(), blocks.offsets.end());
  const Ints mine = pattern(rank, small_count), everyones = blocks.filled(sequence(0, ranks));

  Ints gathered = blank(blocks.total), exchanged = gathered, share = blank(small_count);
  MPI_Allgatherv_c(mine.data(), small_count, MPI_INT, gathered.data(), counts.data(), offsets.data(), MPI_INT, world);
  EXPECT_INTS(gathered, everyones);
  wait_for(post(MPI_Ialltoallv_c, everyones.data(), counts.data(), offsets.data(), MPI_INT, exchanged.data(),
                counts.data(), offsets.data(), MPI_INT, world));
  EXPECT_INTS(exchanged, blocks.filled(Ints(ranks, rank)));
  MPI_Reduce_scatter_c(Blocks(blocks.counts, false).filled(sequence(0, ranks)).data(), share.data(), counts.data(),
                       MPI_INT, MPI_SUM, world);
  EXPECT_INTS(share, sum_of_patterns(Ints(ranks, rank), small_count));
}

TEST(Overlap, ABlockingCollectiveMayPassANonblockingOne) {
  const int own = rank + 1;
  int sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0) MPI_Barrier(world);
  MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, world, &request);
  if (rank == 0) MPI_Barrier(world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(sum, ranks * (ranks + 1) / 2);
}

}  // namespace
}  // namespace weft::test
