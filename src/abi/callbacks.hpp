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
      return [](Object&, Object&, void*, const AttributeValue& value, std::optional<AttributeValue>& copy) {
        copy = value;
        return ErrorCode();
      };
    }
    return [function](Object& owner, Object& keyval, void* extra_state, const AttributeValue& value,
                      std::optional<AttributeValue>& copy) {
      void* address = nullptr;
      int is_copied = 0;
      const int code = function(HandleOf<T>::to_c(&owner), HandleOf<Keyval>::to_c(&keyval), extra_state, value.for_c(),
                                static_cast<void*>(&address), &is_copied);
      // The address may be that of a number which Fortran stored, and which must then live on.
      if (is_copied) copy = address == value.for_c() ? value : address;
      return Code::from_c(code);
    };
  }
};

template <class T>
struct DeleteCallback {
  static DeleteFunction from_c(int (*function)(typename HandleOf<T>::C, int, void*, void*)) {
    if (!function) return {};
    return [function](Object& owner, Object& keyval, const AttributeValue& value, void* extra_state) {
      return Code::from_c(
          function(HandleOf<T>::to_c(&owner), HandleOf<Keyval>::to_c(&keyval), value.for_c(), extra_state));
    };
  }
};

// A generalised request's callbacks. A null one does nothing.
struct QueryCallback {
  static QueryFunction from_c(MPI_Grequest_query_function* function) {
    return [function](void* extra_state, Status& status) {
      MPI_Status fields{};
      StatusFields::store(fields, status);
      const int code = function ? function(extra_state, &fields) : MPI_SUCCESS;
      status = StatusFields::from_c(fields);
      status.error.reset();
      return Code::from_c(code);
    };
  }
};

struct FreeCallback {
  static FreeFunction from_c(MPI_Grequest_free_function* function) {
    return [function](void* extra_state) { return Code::from_c(function ? function(extra_state) : MPI_SUCCESS); };
  }
};

struct CancelCallback {
  static CancelFunction from_c(MPI_Grequest_cancel_function* function) {
    return [function](void* extra_state, bool is_complete) {
      return Code::from_c(function ? function(extra_state, is_complete) : MPI_SUCCESS);
    };
  }
};

struct ConversionCallback {
  template <class Length>
  static ConversionFunction from_c(int (*function)(void*, MPI_Datatype, Length, void*, MPI_Offset, void*)) {
    if (!function) return {};
    return [function](void* memory, Object& datatype, int count, void* stored, Count position, void* extra_state) {
      return Code::from_c(function(memory, HandleOf<Datatype>::to_c(&datatype), count, stored, position, extra_state));
    };
  }
};

struct ExtentCallback {
  static ExtentFunction from_c(MPI_Datarep_extent_function* function) {
    return [function](Object& datatype, Count& extent, void* extra_state) {
      MPI_Aint result = 0;
      const int code = function(HandleOf<Datatype>::to_c(&datatype), &result, extra_state);
      extent = result;
      return Code::from_c(code);
    };
  }
};

}  // namespace weft::abi
