// Adaptors for the user's callbacks, which must be called with this ABI's handles and error codes.
#pragma once

#include "abi/adaptors.hpp"

namespace weft::abi {

struct UserCallback {
  template <class Length>
  static UserFunction from_c(void (*function)(void*, void*, Length*, MPI_Datatype*)) {
    return [function](void* in, void* inout, int count, Object& datatype) {
      Length length = count;
      MPI_Datatype handle = HandleOf<Datatype>::to_c(&datatype);
      function(in, inout, &length, &handle);
    };
  }
};

template <class T>
struct ErrorCallback {
  using C = typename HandleOf<T>::C;

  static ErrorFunction from_c(void (*function)(C*, int*, ...)) {
    return [function](Object* owner, ErrorCode code) {
      C handle = HandleOf<T>::to_c(owner);
      int number = Code::to_c(code);
      function(&handle, &number);
    };
  }
};

template <class T>
struct CopyCallback {
  static CopyFunction from_c(int (*function)(typename HandleOf<T>::C, int, void*, void*, void*, int*)) {
    if (!function) return {};
    // In the standard ABI this is a number and not a function.
    if (reinterpret_cast<void*>(function) == reinterpret_cast<void*>(MPI_DUP_FN)) {
      return [](Object&, Object&, void*, void* in, void** out, int* flag) {
        *out = in;
        *flag = 1;
        return ErrorCode();
      };
    }
    return [function](Object& owner, Object& keyval, void* extra_state, void* in, void** out, int* flag) {
      return Code::from_c(function(HandleOf<T>::to_c(&owner), HandleOf<Keyval>::to_c(&keyval), extra_state, in,
                                   static_cast<void*>(out), flag));
    };
  }
};

template <class T>
struct DeleteCallback {
  static DeleteFunction from_c(int (*function)(typename HandleOf<T>::C, int, void*, void*)) {
    if (!function) return {};
    return [function](Object& owner, Object& keyval, void* value, void* extra_state) {
      return Code::from_c(function(HandleOf<T>::to_c(&owner), HandleOf<Keyval>::to_c(&keyval), value, extra_state));
    };
  }
};

}  // namespace weft::abi
