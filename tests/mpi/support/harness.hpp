// GoogleTest under MPI. Every rank runs every test, with a barrier after each.
//
// A failed EXPECT lets the ranks go on in step and fails the run at its end. A failed ASSERT aborts the job, since
// the rank that leaves the test would keep the others waiting.
#pragma once

#include <gtest/gtest.h>

#include "support/world.hpp"

// For vectors too long to print.
#define EXPECT_INTS(actual, ...) EXPECT_PRED_FORMAT2(::weft::test::same_ints, actual, (__VA_ARGS__))
#define EXPECT_CLASS(code, error_class) EXPECT_EQ(::weft::test::ask(MPI_Error_class, code), error_class)
#define SKIP_BELOW_RANKS(needed) \
  if (::weft::test::ranks < (needed)) GTEST_SKIP()

namespace weft::test {

testing::AssertionResult same_ints(const char* actual_text, const char* expected_text, const Ints& actual,
                                   const Ints& expected);

// Source, tag and count of ints, to be compared at once.
Ints envelope_of(const MPI_Status& status);

// Errors that belong to no communicator are raised on MPI_COMM_SELF.
class ErrorsReturn : public testing::Test {
 protected:
  ErrorsReturn() { set_handlers(MPI_ERRORS_RETURN); }
  ~ErrorsReturn() override { set_handlers(MPI_ERRORS_ARE_FATAL); }

 private:
  static void set_handlers(MPI_Errhandler handler) {
    MPI_Comm_set_errhandler(world, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  }
};

}  // namespace weft::test
