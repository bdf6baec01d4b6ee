// A tool can replace MPI functions and reach the library by their PMPI names. It sees the program's calls, and none
// that the library makes itself.
#include "support/job.hpp"

using namespace weft::test;

namespace {
int sends, allreduces;
}

extern "C" int MPI_Send(const void* buffer, int count, MPI_Datatype type, int destination, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buffer, count, type, destination, tag, comm);
}

extern "C" int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++allreduces;
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int main() {
  {
    const Job job;
    REQUIRE(MPI_Pcontrol(1) == MPI_SUCCESS);
    const Comm comm(MPI_Comm_split, world, 0, rank);
    int received = untouched;
    const MPI_Request receive = post(PMPI_Irecv, &received, 1, MPI_INT, left, 0, comm);
    MPI_Send(&rank, 1, MPI_INT, right, 0, comm);
    wait_for(receive);
    REQUIRE(received == left);
    REQUIRE(sum_over(comm, 1) == ranks);
  }
  REQUIRE(sends == 1 && allreduces == 1);
}
