// The body of every C function: run the core's function, and turn a failure into a call of the error handler.
#pragma once

#include "abi/adaptors.hpp"
#include "mpi/error_handler.hpp"

namespace weft::abi {

enum class When { running, anytime };

inline constexpr Object* no_owner = nullptr;

template <class T>
[[gnu::cold, gnu::noinline]] Object* owner(typename HandleOf<T>::C handle) {
  return HandleOf<T>::from_c(handle).object();
}

template <class T>
Object* owner(const typename HandleOf<T>::C* handle) {
  return handle ? owner<T>(*handle) : no_owner;
}

[[gnu::cold, gnu::noinline]] inline int failed(const char* function, Object* owner, const std::exception& error) {
  return Code::to_c(report(process(), function, owner, error));
}

template <When when, class FindOwner, class Body>
[[gnu::always_inline]] inline int guard(const char* function, FindOwner find_owner, Body body) {
  try {
    if constexpr (when == When::running) process().require_running();
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& error) {
    return failed(function, find_owner(), error);
  }
}

// For a quick path, and for what follows it, which would otherwise rob it of registers.
[[gnu::flatten]] bool in_line(auto attempt) { return attempt(); }
[[gnu::noinline, gnu::hot]] void out_of_line(auto body) { body(); }
// Marks every way out of a quick path as rare, so that the way through it has no jumps.
[[gnu::cold, gnu::noinline]] inline void decline() { asm(""); }

// In a profiled job a function calls itself once more through `measured`, so that in other jobs it has nothing to undo.
template <auto Function, class... Arguments>
[[gnu::noinline]] int measured(const char* name, profile::Caller caller, Arguments... arguments) {
  const profile::Visit visit(*process().recorder, profile::Interface::mpi, name, caller);
  return Function(arguments...);
}

[[gnu::cold, gnu::noinline]] inline int missing(const char* function, Object* owner) {
  return failed(function, owner, Error(ErrorClass::unsupported_operation, "this version of Weft does not support it"));
}

}  // namespace weft::abi
