// What the tests of fault tolerance share.
#pragma once

#include <vector>

#include "support/job.hpp"

namespace weft::test {

// A rank that exits would only be one more failure, so a wrong value must end the whole job.
#define CHECK(...) ::weft::test::check(__VA_ARGS__, #__VA_ARGS__, __LINE__)
inline void check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "FAILED on rank %d, line %d: %s\n", rank, line, condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

inline int size_of(MPI_Comm comm) {
  int count = 0;
  MPI_Comm_size(comm, &count);
  return count;
}

inline int rank_in(MPI_Comm comm) {
  int own = 0;
  MPI_Comm_rank(comm, &own);
  return own;
}

inline MPI_Comm tolerant_copy_of(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

inline void shrink(MPI_Comm& comm) {
  MPI_Comm survivors = MPI_COMM_NULL;
  CHECK(MPIX_Comm_shrink(comm, &survivors) == MPI_SUCCESS);
  MPI_Comm_free(&comm);
  comm = survivors;
}

}  // namespace weft::test
