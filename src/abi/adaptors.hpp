// One adaptor for each kind of parameter in api/generator/kinds.py. `from_c` converts an input and `store` writes a
// result. This file is compiled once for each ABI, against that ABI's mpi.h.
#pragma once

#include <cstring>
#include <limits>

#include "abi/handles.hpp"
#include "abi/this_abi.hpp"
#include "mpi/error_codes.hpp"

namespace weft::abi {

using namespace mpi;

template <class T>
T* required(T* pointer, const char* name) {
  if constexpr (std::is_same_v<T, const MPI_Status>)
    if (pointer == MPI_STATUS_IGNORE) fail(ErrorClass::arg, "{} is MPI_STATUS_IGNORE", name);
  if (!pointer) fail_null_pointer(name);
  return pointer;
}

template <class A, class C>
Out<typename A::Core> out(C* target, const char* name) {
  if constexpr (std::is_same_v<C, MPI_Status>)
    if (target == MPI_STATUS_IGNORE) return {};
  return {required(target, name),
          [](void* to, const typename A::Core& value) { A::store(*static_cast<C*>(to), value); }};
}

template <class A, class C>
InOut<typename A::Core> inout(C* target, const char* name) {
  return {out<A>(target, name), A::from_c(*required<const C>(target, name))};
}

template <class A, class C>
Array<typename A::Core> in_array(const C* first, const char* name) {
  return {first, [](const void* from, Count i) { return A::from_c(static_cast<const C*>(from)[i]); }, name};
}

template <class A, class C>
OutArray<typename A::Core> out_array(C* first, const char* name) {
  if constexpr (std::is_same_v<C, MPI_Status>)
    if (first == MPI_STATUSES_IGNORE) return {nullptr, nullptr, name};
  return {first, [](void* to, Count i, const typename A::Core& value) { A::store(static_cast<C*>(to)[i], value); },
          name};
}

template <class A, class C>
InOutArray<typename A::Core> inout_array(C* first, const char* name) {
  return {in_array<A>(first, name), out_array<A>(first, name)};
}

// A result or an array for a quick path, which is a template and so needs no call through a pointer.
template <class A, class C>
struct Direct {
  bool is_ignored() const {
    if constexpr (std::is_same_v<C, MPI_Status>) return first == MPI_STATUS_IGNORE;
    return false;
  }
  bool is_valid() const { return first || is_ignored(); }
  typename A::Core operator[](int index) const { return A::from_c(first[index]); }
  void set(const typename A::Core& value, int index = 0) const {
    if (!is_ignored()) A::store(first[index], value);
  }
  Out<typename A::Core> for_core() const { return out<A>(first, ""); }

  C* first;
};

template <class A, class C>
Direct<A, C> direct(C* first) {
  return {first};
}

template <class T>
struct Plain {
  using Core = T;
  static T from_c(T value) { return value; }
  static void store(T& target, const T& value) { target = value; }
};

struct Number {
  using Core = Count;
  static Count from_c(Count value) { return value; }
  template <class C>
  static void store(C& target, Count value) {
    target = std::in_range<C>(value) ? static_cast<C>(value) : MPI_UNDEFINED;
  }
};
static_assert(undefined == MPI_UNDEFINED);

// An int with special values, given as pairs of the ABI's and the core's. Exchanging them converts both ways.
template <int... pairs>
struct Exchanged {
  using Core = int;
  static constexpr std::array values{pairs...};

  static int from_c(int value) {
    if (value >= 0 && ((pairs < 0) && ...)) [[likely]]
      return value;
    for (std::size_t i = 0; i < values.size(); ++i)
      if (value == values[i]) return values[i ^ 1];
    return value;
  }
  static void store(int& target, int value) { target = from_c(value); }
};

using Rank = Exchanged<MPI_ANY_SOURCE, any_source, MPI_PROC_NULL, proc_null, MPI_ROOT, this_root>;
using Tag = Exchanged<MPI_ANY_TAG, any_tag>;
using DistributionArgument = Exchanged<MPI_DISTRIBUTE_DFLT_DARG, default_darg>;

template <class E>
struct Enum {
  using Core = E;
  static E from_c(int value) {
    for (std::size_t i = 0; i < EnumValues<E>::all.size(); ++i)
      if (value == EnumValues<E>::all[i]) return static_cast<E>(i);
    fail(std::is_same_v<E, LockType> ? ErrorClass::locktype : ErrorClass::arg, "{} is not a valid {}", value,
         EnumValues<E>::what);
  }
  static void store(int& target, E value) { target = EnumValues<E>::all[static_cast<int>(value)]; }
};

// An error code has its class renumbered. Numbers that are no class are paired up too, so that whatever a user's
// callback returns comes back unchanged. The standard ABI puts MPI_T's classes beyond `class_limit`, and those
// trade places with the code that has the same remainder.
struct Code {
  using Core = ErrorCode;
  using Numbering = std::array<int, ErrorCode::class_limit>;

  static constexpr Numbering abi_classes = [] {
    Numbering classes{};
    std::array<bool, ErrorCode::class_limit> taken{};
    for (const auto& [core, abi] : error_classes)
      taken[(classes[static_cast<int>(core)] = abi) % classes.size()] = true;
    for (int number = 0, next = error_classes.size(); number < ErrorCode::class_limit; ++number)
      if (!taken[number]) classes[next++] = number;
    return classes;
  }();
  static constexpr Numbering core_classes = [] {
    Numbering classes{};
    for (int number = 0; number < ErrorCode::class_limit; ++number) {
      const int slot = abi_classes[number] % ErrorCode::class_limit;
      classes[slot] = abi_classes[number] - slot + number;
    }
    return classes;
  }();

  static int renumber(int code, const Numbering& classes) {
    if (code < 0 || code >= ErrorCode::class_limit * ErrorCode::class_limit) return code;
    return (code - code % ErrorCode::class_limit) ^ classes[code % ErrorCode::class_limit];
  }
  static ErrorCode from_c(int code) { return {renumber(code, core_classes)}; }
  static int to_c(ErrorCode code) {
    if (this_abi.has_bare_classes && !code.is_success()) {
      code = process().error_codes().without_message(code);
      // Open MPI has no such class.
      if (code.value == ErrorCode::of(ErrorClass::errhandler).value) return MPI_ERR_ARG;
    }
    return renumber(code.value, abi_classes);
  }
  static void store(int& target, ErrorCode code) { target = to_c(code); }
};

struct StatusFields {
  using Core = Status;

  static Status from_c(const MPI_Status& fields) {
    Status status{Rank::from_c(fields.MPI_SOURCE), Tag::from_c(fields.MPI_TAG), 0, false,
                  Code::from_c(fields.MPI_ERROR)};
    load_private(fields, status);
    return status;
  }
  static void store(MPI_Status& target, const Status& status) {
    store_private(target, status);
    Rank::store(target.MPI_SOURCE, status.source);
    Tag::store(target.MPI_TAG, status.tag);
    if (status.error) Code::store(target.MPI_ERROR, *status.error);
  }

 private:
#ifdef OPEN_MPI
  static void load_private(const MPI_Status& fields, Status& status) {
    std::memcpy(&status.bytes, fields.count, sizeof fields.count);
    status.cancelled = fields.cancelled != 0;
  }
  static void store_private(MPI_Status& fields, const Status& status) {
    std::memcpy(fields.count, &status.bytes, sizeof fields.count);
    fields.cancelled = status.cancelled;
  }
#else
  // The private part starts with 64 bits: the low half of the byte count, then the cancelled bit and the rest.
  static constexpr int private_offset = MPI_F_SOURCE == 0 ? 3 * sizeof(int) : 0;

  static void load_private(const MPI_Status& fields, Status& status) {
    std::array<std::uint32_t, 2> words;
    std::memcpy(words.data(), reinterpret_cast<const char*>(&fields) + private_offset, sizeof words);
    status.bytes = Count{words[1] >> 1} << 32 | words[0];
    status.cancelled = (words[1] & 1) != 0;
  }
  static void store_private(MPI_Status& fields, const Status& status) {
    const std::array words{static_cast<std::uint32_t>(status.bytes),
                           static_cast<std::uint32_t>(status.bytes >> 32 << 1 | status.cancelled)};
    std::memcpy(reinterpret_cast<char*>(&fields) + private_offset, words.data(), sizeof words);
  }
#endif
};

struct AssertionBits {
  static Assertions from_c(int bits) {
    if (bits & ~(MPI_MODE_NOCHECK | MPI_MODE_NOSUCCEED | MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE))
      fail(ErrorClass::assert, "assert is {}, which is no set of MPI_MODE_ assertions", bits);
    return {.no_check = (bits & MPI_MODE_NOCHECK) != 0, .no_succeed = (bits & MPI_MODE_NOSUCCEED) != 0};
  }
};

struct ModeBits {
  using Core = AccessMode;
  // In the order of AccessMode::Bit.
  static constexpr std::array bits{MPI_MODE_RDONLY,      MPI_MODE_RDWR,       MPI_MODE_WRONLY,
                                   MPI_MODE_CREATE,      MPI_MODE_EXCL,       MPI_MODE_DELETE_ON_CLOSE,
                                   MPI_MODE_UNIQUE_OPEN, MPI_MODE_SEQUENTIAL, MPI_MODE_APPEND};

  static AccessMode from_c(int amode) {
    AccessMode mode{.unknown = amode};
    for (std::size_t i = 0; i < bits.size(); ++i) {
      if (amode & bits[i]) mode.bits |= 1 << i;
      mode.unknown &= ~bits[i];
    }
    return mode;
  }
  static void store(int& target, AccessMode mode) {
    target = 0;
    for (std::size_t i = 0; i < bits.size(); ++i)
      if (mode.bits >> i & 1) target |= bits[i];
  }
};

// Empty for MPI_DISPLACEMENT_CURRENT.
struct ViewStart {
  static std::optional<Count> from_c(MPI_Offset start) {
    return start == MPI_DISPLACEMENT_CURRENT ? std::nullopt : std::optional<Count>(start);
  }
};

struct BufferAddress {
  template <class Void>
  static Void* from_c(Void* address) {
    return address == MPI_IN_PLACE ? in_place : address;
  }
};

struct AttachedBuffer {
  using Core = void*;
  static void* from_c(void* address) { return address == MPI_BUFFER_AUTOMATIC ? automatic_buffer : address; }
  static void store(void*& target, void* address) {
    target = address == automatic_buffer ? MPI_BUFFER_AUTOMATIC : address;
  }
};

struct AttributeAddress {
  using Core = AttributeValue;
  static void store(void*& target, const AttributeValue& value) { target = value.for_c(); }
};

// A void* that is really the address of a pointer.
template <class A>
struct PointerOut {
  static Out<typename A::Core> from_c(void* target) { return out<A>(static_cast<void**>(target), ""); }
};

struct TextOut {
  static Text from_c(char* target, const char* name, std::size_t room) { return {target, name, room}; }
};

// Triples of first, last and stride, as one flat array.
struct Ranges {
  static Array<int> from_c(int (*ranges)[3]) { return in_array<Plain<int>>(reinterpret_cast<int*>(ranges), "ranges"); }
};

// Empty for MPI_UNWEIGHTED.
struct Weights {
  static std::optional<Array<int>> from_c(const int* weights) {
    if (weights == MPI_UNWEIGHTED) return std::nullopt;
    return in_array<Plain<int>>(weights == MPI_WEIGHTS_EMPTY ? nullptr : weights, "the array of weights");
  }
  static std::optional<OutArray<int>> from_c(int* weights) {
    if (weights == MPI_UNWEIGHTED) return std::nullopt;
    return out_array<Plain<int>>(weights == MPI_WEIGHTS_EMPTY ? nullptr : weights, "the array of weights");
  }
};

}  // namespace weft::abi
