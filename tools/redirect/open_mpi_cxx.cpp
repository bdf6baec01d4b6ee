// Every C++ program that Open MPI 4's mpi.h was part of imports these, even if it calls only the C functions.
#include <cstdio>
#include <cstdlib>

#include "redirect/sonames.hpp"

extern "C" [[noreturn]] void ompi_mpi_cxx_op_intercept() {
  std::fprintf(stderr, "weft: libmpi_cxx.so.40%s\n", weft::redirect::cxx_advice);
  std::_Exit(1);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define REFUSED(name, symbol) [[noreturn, gnu::alias("ompi_mpi_cxx_op_intercept")]] void name() asm(symbol)

REFUSED(set_callback, "ompi_op_set_cxx_callback");
REFUSED(construct_comm, "_ZN3MPI4CommC1Ev");
REFUSED(construct_base_comm, "_ZN3MPI4CommC2Ev");
REFUSED(free_datatype, "_ZN3MPI8Datatype4FreeEv");
REFUSED(free_window, "_ZN3MPI3Win4FreeEv");
