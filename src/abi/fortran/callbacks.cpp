#include "abi/fortran/callbacks.hpp"

#include <memory>

// These are aliases of one function, but a program that is not position-independent has its own address for each.
void null_conversion() asm("mpi_conversion_fn_null_");
void null_large_conversion() asm("mpi_conversion_fn_null_c_");
void f08_null_conversion() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
void f08_null_large_conversion() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");

namespace weft::fortran {
namespace {

// Calls a Fortran subroutine whose last argument is ierror, and returns that.
template <class... Arguments>
int call(Procedure procedure, Arguments*... arguments) {
  int error = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(procedure)(arguments..., &error);
  return error;
}

struct RequestProcedures {
  Procedure query, free, cancel;
  MPI_Aint extra_state;
  MPI_Aint* callers_variable;

  // The caller's variable may be gone by now. But a callback that assigns to it, as MPICH allows, must know better.
  template <class... Arguments>
  int run(Procedure procedure, Arguments*... arguments) {
    const MPI_Aint before = extra_state;
    const int error = call(procedure, &extra_state, arguments...);
    if (extra_state != before) *callers_variable = extra_state;
    return error;
  }
};

int query_request(void* state, MPI_Status* status) {
  auto* procedures = static_cast<RequestProcedures*>(state);
  return procedures->run(procedures->query, status);
}

int free_request(void* state) {
  const std::unique_ptr<RequestProcedures> procedures(static_cast<RequestProcedures*>(state));
  return procedures->run(procedures->free);
}

int cancel_request(void* state, int is_complete) {
  auto* procedures = static_cast<RequestProcedures*>(state);
  return procedures->run(procedures->cancel, &is_complete);
}

struct DatarepProcedures {
  Procedure read, write, extent;
  MPI_Aint extra_state;
};

template <Procedure DatarepProcedures::*which, class Count>
int convert(void* in_memory, MPI_Datatype datatype, Count count, void* in_file, MPI_Offset position, void* state) {
  auto* procedures = static_cast<DatarepProcedures*>(state);
  return call(procedures->*which, in_memory, &datatype, &count, in_file, &position, &procedures->extra_state);
}

int extent_in_file(MPI_Datatype datatype, MPI_Aint* extent, void* state) {
  auto* procedures = static_cast<DatarepProcedures*>(state);
  return call(procedures->extent, &datatype, extent, &procedures->extra_state);
}

bool is_null(Procedure conversion) {
  return conversion == null_conversion || conversion == null_large_conversion || conversion == f08_null_conversion ||
         conversion == f08_null_large_conversion;
}

// A representation stays registered until the process ends.
template <class Count, class Register>
int register_with(Register c_function, const char* name, const DatarepProcedures& procedures) {
  auto* kept = new DatarepProcedures(procedures);
  const int code =
      c_function(name, is_null(kept->read) ? nullptr : convert<&DatarepProcedures::read, Count>,
                 is_null(kept->write) ? nullptr : convert<&DatarepProcedures::write, Count>, extent_in_file, kept);
  if (code != MPI_SUCCESS) delete kept;
  return code;
}

}  // namespace

int grequest_start(Procedure query, Procedure free, Procedure cancel, MPI_Aint& extra_state, MPI_Request* request) {
  auto* kept = new RequestProcedures{query, free, cancel, extra_state, &extra_state};
  const int code = MPI_Grequest_start(query_request, free_request, cancel_request, kept, request);
  if (code != MPI_SUCCESS) delete kept;
  return code;
}

int register_datarep(const char* name, Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state) {
  return register_with<int>(MPI_Register_datarep, name, {read, write, extent, extra_state});
}

#ifndef OPEN_MPI
int register_datarep_c(const char* name, Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state) {
  return register_with<MPI_Count>(MPI_Register_datarep_c, name, {read, write, extent, extra_state});
}
#endif

}  // namespace weft::fortran
