// Started with -initial-errhandler mpi_errors_return, so that no error ends the job.
#include "support/job.hpp"

using namespace weft::test;

int main() {
  REQUIRE(ask(MPI_Error_class, MPI_Barrier(world)) == MPI_ERR_OTHER);
  {
    const Job job;
    REQUIRE(info_value(MPI_INFO_ENV, "mpi_initial_errhandler") == "mpi_errors_return");
    for (const MPI_Comm comm : {world, MPI_COMM_SELF}) {
      REQUIRE(ask<MPI_Errhandler>(MPI_Comm_get_errhandler, comm) == MPI_ERRORS_RETURN);
      REQUIRE(ask(MPI_Error_class, MPI_Send(nullptr, 0, MPI_INT, 0, -5, comm)) == MPI_ERR_TAG);
    }
  }
  REQUIRE(ask(MPI_Error_class, MPI_Barrier(world)) == MPI_ERR_OTHER);
}
