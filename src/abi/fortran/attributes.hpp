// Adaptors for the attribute functions, which go straight to the core because C has no way to store a number.
// `Integer` is int for the functions of MPI-1, and otherwise MPI_Aint.
#pragma once

#include "abi/adaptors.hpp"
#include "abi/fortran/arguments.hpp"

namespace weft::fortran {

using namespace abi;

// In MPICH's ABI, a predefined key is one higher in Fortran than in C.
struct AttributeKey {
  static Handle<Keyval> from_c(int key) {
    const bool is_higher = family == Family::mpich && Predefined<Keyval>::index.of(key - 1U) != UINT32_MAX;
    return HandleOf<Keyval>::from_c(is_higher ? key - 1 : key);
  }
};

template <class Integer>
struct AttributeNumber {
  using Core = AttributeValue;
  static AttributeValue from_c(Integer number) { return AttributeValue::of_number(number); }
  static void store(Integer& target, const AttributeValue& value) {
    target = static_cast<Integer>(value.for_fortran());
  }
};

template <class Integer>
struct AttributeNumberOut {
  static Out<AttributeValue> from_c(Integer* target) { return out<AttributeNumber<Integer>>(target, ""); }
};

struct ExtraState {
  static void* from_c(MPI_Aint number) { return reinterpret_cast<void*>(number); }
};

// What both callbacks are given, each by address.
template <class T, class Integer>
struct CallbackArguments {
  CallbackArguments(Object& object, Object& keyval, void* extra_state, const AttributeValue& attribute)
      : owner(HandleOf<T>::to_c(&object)),
        key(HandleOf<Keyval>::to_c(&keyval)),
        state(static_cast<Integer>(reinterpret_cast<MPI_Aint>(extra_state))),
        value(static_cast<Integer>(attribute.for_fortran())) {}

  int owner, key;
  Integer state, value;
  int error = MPI_SUCCESS;
};

template <class T, class Integer>
struct CopyProcedure {
  static CopyFunction from_c(Procedure procedure) {
    const auto call = reinterpret_cast<void (*)(int*, int*, Integer*, Integer*, Integer*, int*, int*)>(procedure);
    return [call](Object& owner, Object& keyval, void* extra_state, const AttributeValue& value,
                  std::optional<AttributeValue>& copy) {
      CallbackArguments<T, Integer> given(owner, keyval, extra_state, value);
      Integer number = 0;
      int is_copied = 0;
      call(&given.owner, &given.key, &given.state, &given.value, &number, &is_copied, &given.error);
      // An address that C stored is still one after a plain copy.
      if (is_true_in_fortran(is_copied))
        copy = number == value.for_fortran() ? value : AttributeValue::of_number(number);
      return Code::from_c(given.error);
    };
  }
};

template <class T, class Integer>
struct DeleteProcedure {
  static DeleteFunction from_c(Procedure procedure) {
    const auto call = reinterpret_cast<void (*)(int*, int*, Integer*, Integer*, int*)>(procedure);
    return [call](Object& owner, Object& keyval, const AttributeValue& value, void* extra_state) {
      CallbackArguments<T, Integer> given(owner, keyval, extra_state, value);
      call(&given.owner, &given.key, &given.value, &given.state, &given.error);
      return Code::from_c(given.error);
    };
  }
};

}  // namespace weft::fortran
