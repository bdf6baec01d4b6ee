// For tests that need a process or a job to themselves, and so do without GoogleTest.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "support/world.hpp"

#define REQUIRE(...) ::weft::test::require(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)

namespace weft::test {

inline constexpr int exit_skipped = 77;

// The launcher ends the other ranks when one exits early.
inline void require(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "FAILED on rank %d: %s:%d: %s\n", rank, file, line, condition);
  std::_Exit(EXIT_FAILURE);
}

// MPI, from construction to destruction.
struct Job {
  Job() {
    MPI_Init(nullptr, nullptr);
    locate_in_world();
  }
  ~Job() { MPI_Finalize(); }
};

}  // namespace weft::test
