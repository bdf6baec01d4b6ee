// The ranking of findings, on measurements that no other load on the machine can change. Times are in milliseconds.
#include "profile/findings.hpp"

#include <gtest/gtest.h>

namespace weft::profile {
namespace {

using Causes = std::vector<std::string>;

constexpr std::int64_t ms = 1'000'000;

// All the calls of a function, which follow equal stretches of work.
struct Calls {
  std::string function;
  std::int64_t work = 0, waiting = 0, transfer = 0, count = 100, bytes_each = 8;
};

struct Rank {
  std::vector<Calls> calls;
  std::int64_t run_delay = 0;
  std::int64_t communicating_from = 0, communicating_until = 0;
};

Measurements measurements_of(const Rank& rank) {
  Measurements measured{.budget = {.run_delay = rank.run_delay * ms}, .function_names = {""}};
  Budget& budget = measured.budget;
  for (const auto& [function, work, waiting, transfer, count, bytes_each] : rank.calls) {
    const std::int64_t time = (waiting + transfer) * ms, operations = function == "MPI_Recv" ? 0 : count;
    const Tally tally{count, time, waiting * ms, operations * bytes_each, operations, work * ms, work * ms / count};
    measured.paths.push_back({static_cast<int>(measured.function_names.size()), {}, tally});
    measured.function_names.push_back(function);
    budget.lifetime += tally.work + time;
    (is_about_files(function) ? budget.files : budget.communication) += time;
    (is_about_files(function) ? budget.waiting_in_files : budget.waiting) += tally.waiting;
  }
  measured.communicating.mark(rank.communicating_from * ms, rank.communicating_until * ms);
  return measured;
}

std::vector<Finding> findings_of(const std::vector<Rank>& ranks, bool uses_network = false) {
  Summary job(static_cast<int>(ranks.size()));
  for (int number = 0; const Rank& rank : ranks) {
    Measurements measured = measurements_of(rank);
    measured.rank = number++;
    measured.ranks = static_cast<int>(ranks.size());
    measured.uses_network = uses_network;
    job.add(measured);
  }
  return find_causes(job, job.find_sites());
}

Causes causes_of(const std::vector<Rank>& ranks, bool uses_network = false) {
  Causes causes;
  for (const Finding& finding : findings_of(ranks, uses_network))
    causes.push_back(finding.cause + (finding.slow_rank ? " " + std::to_string(*finding.slow_rank) : ""));
  return causes;
}

Rank reducing(std::int64_t work, std::int64_t waiting, std::int64_t run_delay = 0) {
  return {{{"MPI_Allreduce", work, waiting}}, run_delay};
}

TEST(Findings, AHealthyJobHasNone) {
  EXPECT_EQ(causes_of({reducing(950, 50), reducing(980, 20), reducing(940, 60, 10)}), Causes{});
  EXPECT_EQ(causes_of({reducing(1000, 0)}), Causes{});
  const Rank frequent{{{"MPI_Allreduce", 960, 20, 20, 50'000}}};
  EXPECT_EQ(causes_of({frequent, frequent}), Causes{});
}

TEST(Findings, AMomentIsNoLoss) { EXPECT_EQ(causes_of({reducing(1, 9), reducing(10, 0)}), Causes{}); }

TEST(Findings, ImbalanceNamesTheSlowRankAndWhatBalanceWouldSave) {
  const std::vector ranks{reducing(100, 500), reducing(600, 0)};
  ASSERT_EQ(causes_of(ranks), Causes{"imbalance 1"});
  EXPECT_NEAR(findings_of(ranks)[0].share, 1 - 350.0 / 600, 0.001);

  std::vector many(1000, reducing(700, 300));
  many[617] = reducing(1000, 0);
  EXPECT_EQ(causes_of(many), Causes{"imbalance 617"});
}

TEST(Findings, NoRankIsSlowWhenOneIsIdle) {
  EXPECT_EQ(causes_of({reducing(0, 1000), reducing(1000, 0), reducing(990, 10), reducing(980, 20)}),
            Causes{"imbalance"});
}

TEST(Findings, RanksThatTakeTurnsHaveAShiftingImbalance) {
  EXPECT_EQ(causes_of({reducing(500, 500), reducing(500, 500)}), Causes{"shifting_imbalance"});
}

TEST(Findings, SharedCoresAreNotBlamedOnBalance) {
  const Causes only{"shared_cores"};
  EXPECT_EQ(causes_of({reducing(1000, 0, 500), reducing(500, 500)}), only) << "one loses its CPU as it computes";
  EXPECT_EQ(causes_of({reducing(400, 600, 600), reducing(400, 600)}), only) << "one loses it as it waits";
  EXPECT_EQ(causes_of({reducing(450, 550, 300), reducing(600, 400, 350)}), only) << "both lose theirs";
}

TEST(Findings, TheGreaterOfTwoCausesComesFirst) {
  EXPECT_EQ(causes_of({reducing(1000, 0, 150), reducing(100, 900, 300)}), (Causes{"imbalance 0", "shared_cores"}));
  EXPECT_EQ(causes_of({reducing(1000, 0, 500), reducing(150, 850, 300)}), (Causes{"shared_cores", "imbalance 0"}));
}

TEST(Findings, BusyCoresDoNotHideTheSlowRank) {
  EXPECT_EQ(causes_of({reducing(1160, 690, 640), reducing(210, 1640, 540)}), (Causes{"shared_cores", "imbalance 0"}));
}

TEST(Findings, ARankThatWaitsAnywayMayShareItsCore) {
  EXPECT_EQ(causes_of({reducing(1000, 0), reducing(200, 800, 500), reducing(200, 800, 500)}), Causes{"imbalance 0"});
}

TEST(Findings, ASerialPhase) {
  const Calls parallel{"MPI_Allreduce", 400};
  for (const std::int64_t count : {1, 100})
    EXPECT_EQ(causes_of({{{parallel, {"MPI_Bcast", 600, 0, 0, count}}}, {{parallel, {"MPI_Bcast", 0, 600, 0, count}}}}),
              Causes{"serial_phase 0"});
}

TEST(Findings, ALateSender) {
  EXPECT_EQ(causes_of({{{{"MPI_Recv", 100, 900}}}, {{{"MPI_Send", 1000}}}}), Causes{"late_sender 1"});
  const std::vector<Calls> in_turn{{"MPI_Send", 500}, {"MPI_Recv", 0, 500}};
  EXPECT_EQ(causes_of({{in_turn, 0, 0, 500}, {in_turn, 0, 500, 1000}}, true), Causes{"late_sender"});
}

TEST(Findings, ALateReceiver) {
  const Rank in_turn{{{"MPI_Ssend", 0, 500}, {"MPI_Recv", 500}}};
  EXPECT_EQ(causes_of({in_turn, in_turn}), Causes{"late_receiver"});
}

// The sums are those of senders that take turns, but here the ranks wait at the same time.
TEST(Findings, ASlowLink) {
  const Rank rank{{{"MPI_Send", 500}, {"MPI_Recv", 0, 500}}, 0, 500, 1000};
  EXPECT_EQ(causes_of({rank, rank}, true), Causes{"slow_link"});
  EXPECT_EQ(causes_of({rank, rank}, false), Causes{"transfers"});
}

TEST(Findings, TinyMessages) {
  const Rank sender{{{"MPI_Send", 300, 0, 700, 5'000'000}}}, receiver{{{"MPI_Recv", 250, 400, 350, 5'000'000}}};
  EXPECT_EQ(causes_of({sender, receiver}, true), Causes{"tiny_messages"});
}

TEST(Findings, SlowFiles) {
  const Rank writer{{{"MPI_File_write_at", 300, 0, 700, 10, 1 << 20}}}, other{{{"MPI_Barrier", 300, 700}}};
  EXPECT_EQ(causes_of({writer, writer}), Causes{"slow_files"});
  EXPECT_EQ(causes_of({other, writer, other}), Causes{"slow_files"});
}

TEST(Findings, WaitingInACollectiveWriteIsNotTheFilesFault) {
  EXPECT_EQ(causes_of({{{{"MPI_File_write_all", 980, 0, 20}}}, {{{"MPI_File_write_all", 200, 780, 20}}}}),
            Causes{"imbalance 0"});
}

}  // namespace
}  // namespace weft::profile
