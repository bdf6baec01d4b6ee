// The one Process behind the C functions. It lives in the core library, so that every binding shares it.
#pragma once

#include "mpi/process.hpp"

namespace weft::abi {

// Never destroyed: programs call MPI from exit handlers, and other threads may still be inside it.
union Immortal {
  Immortal() : process() {}
  ~Immortal() {}
  mpi::Process process;
};

extern Immortal immortal;

inline mpi::Process& process() { return immortal.process; }

inline bool is_to_be_measured() { return process().recorder && !profile::is_in_call(); }

}  // namespace weft::abi
