#include "harness.hpp"

#include <cstdio>

namespace {

class RankReporter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    if (upcxx::rank_me() == 0) std::fprintf(stderr, "%s.%s\n", test.test_suite_name(), test.name());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "FAILED on rank %d: %s:%d: %.2000s\n", upcxx::rank_me(), result.file_name(),
                 result.line_number(), result.message());
    UPCXX_ASSERT_ALWAYS(!result.fatally_failed());
  }

  void OnTestEnd(const testing::TestInfo&) override { upcxx::barrier(); }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  upcxx::init();
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new RankReporter);
  // A filter that has gone stale must not pass.
  const bool failed = RUN_ALL_TESTS() != 0 || tests.test_to_run_count() == 0;
  upcxx::finalize();
  return failed;
}
