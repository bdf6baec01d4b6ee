// Attributes: values that the user caches on communicators, datatypes and windows.
#pragma once

#include "mpi/process.hpp"

namespace weft::mpi {

// An attribute's key. It lives on after the user frees it, for as long as an attribute uses it.
class Keyval final : public Object {
 public:
  using Locate = std::function<const int*(const Abi& abi)>;

  Keyval(ObjectKind kind, CopyFunction on_copy, DeleteFunction on_delete, void* extra_state)
      : kind(kind), on_copy(std::move(on_copy)), on_delete(std::move(on_delete)), extra_state(extra_state) {}
  explicit Keyval(ObjectKind kind, Locate shared_value = {}) : kind(kind), shared_value(std::move(shared_value)) {}

  const ObjectKind kind;  // of the objects that it serves
  const CopyFunction on_copy;
  const DeleteFunction on_delete;
  void* const extra_state = nullptr;
  const Locate shared_value;  // of a predefined attribute that is the same on every object
};

// The attributes of one object. It is safe for threads, and holds no lock while a callback runs. When a callback fails,
// the operation stops there, and an attribute whose delete callback failed stays.
class Attributes {
 public:
  ~Attributes();

  std::optional<AttributeValue> get(const Keyval& keyval) const;
  void set(Object& owner, Keyval& keyval, const AttributeValue& value) { replace(owner, keyval, value); }
  void erase(Object& owner, Keyval& keyval) { replace(owner, keyval, std::nullopt); }

  // Runs the copy callbacks of `owner`, whose attributes these are, to fill `copy`.
  void copy_to(Object& owner, Attributes& copy) const;
  // Runs the delete callbacks, the newest attribute's first.
  void clear(Object& owner);

 private:
  struct Table;

  Table& table();
  void replace(Object& owner, Keyval& keyval, const std::optional<AttributeValue>& value);
  std::vector<std::shared_ptr<Keyval>> keyvals_oldest_first() const;

  std::atomic<Table*> table_ = nullptr;  // most objects never have an attribute
};

void define_keyvals(Process& process);

}  // namespace weft::mpi
