#include "support/harness.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

namespace weft::test {
namespace {

constexpr int hang_seconds = 120;
constexpr int most_failures = 20;

// Prepared beforehand, because a signal handler cannot format.
char hang_message[256];

void report_hang(int) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, hang_message, std::string_view(hang_message).size());
  _exit(1);
}

class RankReporter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = std::string(test.test_suite_name()) + "." + test.name();
    std::snprintf(hang_message, sizeof hang_message, "rank %d: %s hangs\n", rank, name_.c_str());
    alarm(hang_seconds);
    if (rank == 0) std::fprintf(stderr, "%s\n", name_.c_str());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "FAILED on rank %d of %d: %s\n%s:%d: %s\n", rank, ranks, name_.c_str(),
                 result.file_name() ? result.file_name() : "?", result.line_number(), result.message());
    if (result.fatally_failed() || ++failures_ == most_failures) MPI_Abort(world, 1);
  }

  void OnTestEnd(const testing::TestInfo&) override { MPI_Barrier(world); }

  std::string name_;
  int failures_ = 0;
};

}  // namespace

testing::AssertionResult same_ints(const char* actual_text, const char* expected_text, const Ints& actual,
                                   const Ints& expected) {
  const std::string difference = first_difference(actual, expected);
  if (difference.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual_text << " is not " << expected_text << ": " << difference;
}

Ints envelope_of(const MPI_Status& status) {
  return {status.MPI_SOURCE, status.MPI_TAG, ask(MPI_Get_count, &status, MPI_INT)};
}

}  // namespace weft::test

// Takes GoogleTest's flags, and --thread-multiple.
int main(int argc, char** argv) {
  using namespace weft::test;
  testing::InitGoogleTest(&argc, argv);
  const bool threaded = argc > 1 && std::string_view(argv[1]) == "--thread-multiple";
  ask(MPI_Init_thread, &argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
  locate_in_world();
  std::signal(SIGALRM, report_hang);

  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new RankReporter);
  // A filter that has gone stale must not pass.
  const bool failed = RUN_ALL_TESTS() != 0 || tests.test_to_run_count() == 0;

  const int failed_ranks = sum_over(world, failed);
  if (rank == 0)
    std::fprintf(stderr, "%d tests, %d skipped, %d of %d ranks failed\n", tests.test_to_run_count(),
                 tests.skipped_test_count(), failed_ranks, ranks);
  MPI_Finalize();
  return failed || failed_ranks != 0;
}
