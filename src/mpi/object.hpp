// What every MPI object has in common: a place in a table, from which each ABI makes its handle.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/lock.hpp"
#include "mpi/constants.hpp"
#include "mpi/handle_slots.hpp"

namespace weft::mpi {

class ObjectTable;

// Objects are owned through shared_ptr, by the user's handles and by whatever else still needs them.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  // Valid from the first time that the user is given a handle.
  std::uint32_t index() const { return index_; }
  bool is_predefined() const { return is_predefined_; }

 private:
  friend class ObjectTable;

  std::uint32_t index_ = 0;
  bool is_predefined_ = false;
  ObjectTable* table_ = nullptr;
  std::atomic<std::int64_t> user_references_ = 0;  // changed only under the table's lock
  std::shared_ptr<Object> kept_for_user_;
};

// Keeps an object alive. Predefined objects never die, so threads need not contend for their counts.
template <class T>
std::shared_ptr<T> retain(T& object) {
  if (object.is_predefined()) return {std::shared_ptr<T>(), &object};
  return {object.shared_from_this(), &object};
}

// The objects of one kind, by index. Lookups take no lock.
class ObjectTable {
 public:
  static constexpr int index_bits = 26;

  Object* find(std::uint32_t index) const { return slots_.get(index); }

  // The first `count` indices belong to predefined objects.
  void reserve_predefined(std::uint32_t count);
  void predefine(std::uint32_t index, std::shared_ptr<Object> object);
  // Makes a predefined object's handle invalid again. Whoever else owns the object decides when it dies.
  void withdraw(Object& object);

  // Counts one more handle in the user's hands.
  void add_user_reference(Object& object);
  // Returns false if the user holds none.
  bool drop_user_reference(Object& object);
  static bool has_user_references(const Object& object) { return object.user_references_ > 0; }

 private:
  friend class Object;

  static std::int64_t count_references(Object& object, int change);
  void place(std::uint32_t index, Object& object);
  void vacate(std::uint32_t index);

  HandleSlots slots_;
  Lock lock_{true};
  std::uint32_t predefined_ = 0, used_ = 0;
  // Every empty slot from `predefined_` to `used_`, once. Entries from `used_` on are stale, and all of them are gone
  // before `used_` rises again.
  std::vector<std::uint32_t> vacant_;
};

[[noreturn]] void fail_null_handle(ObjectKind kind, const char* null_name);
[[noreturn]] void fail_invalid_handle(ObjectKind kind, std::uint64_t value);
[[noreturn]] void fail_already_freed(ObjectKind kind);

// A handle as the user passed it: an object, null or invalid. It is checked only when it is used, since MPI ignores
// many arguments on some ranks.
template <class T>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Object* object) : word_(reinterpret_cast<std::uintptr_t>(object)) {}
  static Handle invalid(std::uint64_t value) { return Handle(reinterpret_cast<Object*>(value << 1 | 1)); }

  bool is_null() const { return word_ == 0; }
  // Null unless the handle names an object.
  Object* object() const { return word_ & 1 ? nullptr : reinterpret_cast<Object*>(word_); }

  T& operator*() const {
    if (is_null()) fail_null_handle(ObjectTraits<T>::kind, ObjectTraits<T>::names[0]);
    if (word_ & 1) fail_invalid_handle(ObjectTraits<T>::kind, word_ >> 1);
    return *static_cast<T*>(reinterpret_cast<Object*>(word_));
  }
  T* operator->() const { return &**this; }
  // For an argument that is not otherwise used.
  void require() const { **this; }
  // For arguments that may be null.
  T* or_null() const { return is_null() ? nullptr : &**this; }

 private:
  std::uintptr_t word_ = 0;
};

}  // namespace weft::mpi
