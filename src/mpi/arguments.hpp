// The arguments of MPI functions as the core sees them, free of any ABI. src/abi/adaptors.hpp makes them.
#pragma once

#include <climits>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "mpi/attribute_value.hpp"
#include "mpi/object.hpp"

namespace weft::mpi {

using Count = std::int64_t;

// The adaptors exchange these with the ABI's values. They are out of the way, so that any other number that the user
// passes arrives unchanged and an error can name it.
inline constexpr int any_source = INT_MIN, proc_null = INT_MIN + 1, this_root = INT_MIN + 2;
inline constexpr int any_tag = INT_MIN;
inline constexpr int default_darg = INT_MIN;
inline constexpr int undefined = -32766;  // the same in every ABI

// Those of a window's assertions that Weft heeds.
struct Assertions {
  bool no_check, no_succeed;
};

inline void* const in_place = reinterpret_cast<void*>(-1);
inline void* const automatic_buffer = reinterpret_cast<void*>(-2);

// What the core has to know of the caller's ABI. It lives as long as the process.
struct Abi {
  std::array<int, 2> version;  // -1 unless it is the standard ABI
  std::array<int, 2> mpi_version;
  const char* library_version;
  bool has_bare_classes;  // its programs compare error codes with classes
  int proc_null, any_source;
  // MPI_Type_get_contents returns these among plain integers.
  int default_darg;
  std::array<int, 2> orders;
  std::array<int, 3> distributions;
  // A window's attributes point to these.
  std::array<int, 4> flavors;
  int unified_model;
};

// Below `first_user`: an ErrorClass, plus `class_limit` times the number of a message that explains it.
struct ErrorCode {
  static constexpr int class_limit = 128;
  static constexpr int first_user = 0x40000000;

  int value = 0;

  static constexpr ErrorCode of(ErrorClass error_class) { return {static_cast<int>(error_class)}; }
  bool is_success() const { return value == 0; }
};

struct Status {
  int source = any_source;
  int tag = any_tag;
  Count bytes = 0;
  bool cancelled = false;
  std::optional<ErrorCode> error;  // most calls must leave the user's field as it is
};

// Any handle of the tool interface.
enum class ToolHandle : std::uintptr_t { null, all, switch_enumeration, first_made };

// A result. A count that does not fit the user's type becomes MPI_UNDEFINED.
template <class T>
class Out {
 public:
  using Store = void (*)(void* target, const T& value);

  Out() = default;
  Out(void* target, Store store) : target_(target), store_(store) {}

  // False for MPI_STATUS_IGNORE, and for an optional result that was left out.
  bool is_wanted() const { return target_ != nullptr; }
  void set(const T& value) const {
    if (target_) store_(target_, value);
  }

 private:
  void* target_ = nullptr;
  Store store_ = nullptr;
};

template <class T>
class InOut : public Out<T> {
 public:
  InOut(Out<T> out, const T& value) : Out<T>(out), value_(value) {}
  // The value at the time of the call.
  const T& get() const { return value_; }

 private:
  T value_;
};

[[noreturn]] void fail_null_pointer(const char* name);
// Fails with `error_class` if the argument called `name` is negative.
void require_not_negative(Count value, const char* name, ErrorClass error_class = ErrorClass::arg);

// The user's array, converted as it is read. It may be a null pointer as long as no element is used.
template <class T>
class Array {
 public:
  using Load = T (*)(const void* first, Count index);

  Array(const void* first, Load load, const char* name) : first_(first), load_(load), name_(name) {}

  T operator[](Count index) const {
    if (!first_) fail_null_pointer(name_);
    return load_(first_, index);
  }
  std::vector<T> first(Count count) const {
    std::vector<T> values;
    values.reserve(std::max<Count>(count, 0));
    for (Count i = 0; i < count; ++i) values.push_back((*this)[i]);
    return values;
  }

 private:
  const void* first_;
  Load load_;
  const char* name_;
};

template <class T>
class OutArray {
 public:
  using Store = void (*)(void* first, Count index, const T& value);

  // Without a `store`, it stands for MPI_STATUSES_IGNORE.
  OutArray(void* first, Store store, const char* name) : first_(first), store_(store), name_(name) {}

  bool is_wanted() const { return store_ != nullptr; }
  bool is_null() const { return first_ == nullptr; }
  // Lets a call fail before it changes anything.
  void require(Count count) const {
    if (count > 0 && store_ && !first_) fail_null_pointer(name_);
  }
  void set(Count index, const T& value) const {
    require(1);
    if (store_) store_(first_, index, value);
  }

 private:
  void* first_;
  Store store_;
  const char* name_;
};

template <class T>
struct InOutArray : Array<T>, OutArray<T> {};

// Room for a string and its terminator.
class Text {
 public:
  Text(char* target, const char* name, std::size_t room) : target_(target), name_(name), room_(room) {}
  bool is_wanted() const { return target_ != nullptr; }
  // Writes as much as fits in `room` bytes, and returns the length written.
  int set(std::string_view text, std::size_t room = SIZE_MAX) const;

 private:
  char* target_;
  const char* name_;
  std::size_t room_;
};

// How a file is opened.
struct AccessMode {
  enum Bit { read_only, read_write, write_only, create, exclusive, delete_on_close, unique_open, sequential, append };

  int bits = 0;
  int unknown = 0;  // the user's bits that stand for none of these

  bool has(Bit bit) const { return bits >> bit & 1; }
};

// Which of a collective's three functions was called.
struct Form {
  enum class Mode { blocking, nonblocking, persistent };

  Mode mode;
  Out<Handle<Request>> request;
  Handle<Info> info;

  static Form blocking() { return {Mode::blocking}; }
  static Form nonblocking(Out<Handle<Request>> request) { return {Mode::nonblocking, request}; }
  static Form persistent(Handle<Info> info, Out<Handle<Request>> request) { return {Mode::persistent, request, info}; }
};

// The user's callbacks. They get the handles and codes of the ABI that registered them.
using UserFunction = std::function<void(void* in, void* inout, int count, Object& datatype)>;
using ErrorFunction = std::function<void(Object* owner, ErrorCode code)>;
using QueryFunction = std::function<ErrorCode(void* extra_state, Status& status)>;
using FreeFunction = std::function<ErrorCode(void* extra_state)>;
using CancelFunction = std::function<ErrorCode(void* extra_state, bool is_complete)>;
using ExtentFunction = std::function<ErrorCode(Object& datatype, Count& extent, void* extra_state)>;
// These are empty where the user gave the null callback.
using ConversionFunction = std::function<ErrorCode(void* memory, Object& datatype, int count, void* stored,
                                                   Count position, void* extra_state)>;
using CopyFunction = std::function<ErrorCode(Object& owner, Object& keyval, void* extra_state,
                                             const AttributeValue& value, std::optional<AttributeValue>& copy)>;
using DeleteFunction =
    std::function<ErrorCode(Object& owner, Object& keyval, const AttributeValue& value, void* extra_state)>;

}  // namespace weft::mpi
