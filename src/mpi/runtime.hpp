// What exists between MPI_Init and MPI_Finalize.
#pragma once

namespace weft::mpi {

class Runtime {
 public:
  int world_rank() const { return 0; }
  int world_size() const { return 1; }
  int universe_size() const { return 1; }
  int application_number() const { return 0; }
};

}  // namespace weft::mpi
