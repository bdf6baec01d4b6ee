// What the tool interface's functions need: they have handles of their own, optional results, and no error handlers.
#pragma once

#include "abi/adaptors.hpp"
#include "mpi/error_handler.hpp"

namespace weft::abi {

// A tool handle is a number in the guise of a pointer.
template <class C>
struct ToolHandleOf {
  using Core = ToolHandle;

  static ToolHandle from_c(C handle) {
    if constexpr (std::is_same_v<C, MPI_T_pvar_handle>)
      if (handle == MPI_T_PVAR_ALL_HANDLES) return ToolHandle::all;
    return static_cast<ToolHandle>(reinterpret_cast<std::uintptr_t>(handle));
  }
  static void store(C& target, ToolHandle handle) { target = reinterpret_cast<C>(static_cast<std::uintptr_t>(handle)); }
};

template <class A, class C>
Out<typename A::Core> optional_out(C* target, const char* name) {
  return target ? out<A>(target, name) : Out<typename A::Core>();
}

template <class A, class C>
InOut<typename A::Core> optional_inout(C* target, const char* name) {
  return target ? inout<A>(target, name) : InOut<typename A::Core>({}, {});
}

[[gnu::cold, gnu::noinline]] inline int tool_error(const std::exception& error) {
  ErrorClass error_class = describe(error).error_class();
  if (error_class == ErrorClass::no_mem) error_class = ErrorClass::t_err_memory;
  if (error_class < ErrorClass::t_err_cannot_init) error_class = ErrorClass::t_err_invalid;
  return Code::to_c(ErrorCode::of(error_class));
}

template <class Body>
int tool_guard(Body body) {
  try {
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& error) {
    return tool_error(error);
  }
}

}  // namespace weft::abi
