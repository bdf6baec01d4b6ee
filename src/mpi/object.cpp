#include "mpi/object.hpp"

#include <cassert>

#include "base/error.hpp"

namespace weft::mpi {
namespace {

struct KindFacts {
  const char* noun;
  ErrorClass error_class;
};

KindFacts facts_of(ObjectKind kind) {
  switch (kind) {
    case ObjectKind::comm: return {"communicator", ErrorClass::comm};
    case ObjectKind::group: return {"group", ErrorClass::group};
    case ObjectKind::datatype: return {"datatype", ErrorClass::type};
    case ObjectKind::op: return {"operation", ErrorClass::op};
    case ObjectKind::info: return {"info object", ErrorClass::info};
    case ObjectKind::errhandler: return {"error handler", ErrorClass::errhandler};
    case ObjectKind::request: return {"request", ErrorClass::request};
    case ObjectKind::message: return {"message", ErrorClass::request};
    case ObjectKind::win: return {"window", ErrorClass::win};
    case ObjectKind::file: return {"file", ErrorClass::file};
    case ObjectKind::session: return {"session", ErrorClass::session};
    case ObjectKind::keyval: break;
  }
  return {"attribute key", ErrorClass::keyval};
}

}  // namespace

void fail_null_handle(ObjectKind kind, const char* null_name) {
  const KindFacts facts = facts_of(kind);
  fail(facts.error_class, "the {} is {}", facts.noun, null_name);
}

void fail_invalid_handle(ObjectKind kind, std::uint64_t value) {
  const KindFacts facts = facts_of(kind);
  fail(facts.error_class, "{:#x} is not a valid {}: it was freed or never made", value, facts.noun);
}

void fail_already_freed(ObjectKind kind) {
  const KindFacts facts = facts_of(kind);
  fail(facts.error_class, "the {} has already been freed", facts.noun);
}

Object::~Object() {
  if (table_) table_->vacate(index_);
}

void ObjectTable::reserve_predefined(std::uint32_t count) { predefined_ = used_ = count; }

void ObjectTable::predefine(std::uint32_t index, std::shared_ptr<Object> object) {
  const std::lock_guard lock(lock_);
  place(index, *object);
  object->is_predefined_ = true;
  object->kept_for_user_ = std::move(object);
}

void ObjectTable::withdraw(Object& object) {
  const std::lock_guard lock(lock_);
  slots_.set(object.index_, nullptr);
  object.table_ = nullptr;
  object.kept_for_user_.reset();
}

void ObjectTable::add_user_reference(Object& object) {
  if (object.is_predefined_) return;
  const std::lock_guard lock(lock_);
  while (!object.table_ && !vacant_.empty() && vacant_.back() >= used_) vacant_.pop_back();
  if (!object.table_ && !vacant_.empty()) {
    place(vacant_.back(), object);
    vacant_.pop_back();
  } else if (!object.table_) {
    if (used_ == 1U << index_bits) fail(ErrorClass::no_mem, "all {} handles of this kind are in use", used_);
    place(used_, object);
    ++used_;
  }
  if (count_references(object, 1) == 1) object.kept_for_user_ = object.shared_from_this();
}

bool ObjectTable::drop_user_reference(Object& object) {
  if (object.is_predefined_) return true;
  std::shared_ptr<Object> last;  // dies after the lock is released, since its destructor takes it
  const std::lock_guard lock(lock_);
  if (object.user_references_ == 0) return false;
  if (count_references(object, -1) == 0) last = std::move(object.kept_for_user_);
  return true;
}

std::int64_t ObjectTable::count_references(Object& object, int change) {
  const std::int64_t count = object.user_references_.load(std::memory_order_relaxed) + change;
  object.user_references_.store(count, std::memory_order_relaxed);
  return count;
}

void ObjectTable::place(std::uint32_t index, Object& object) {
  assert(index < predefined_ || !find(index));
  slots_.set(index, &object);
  object.index_ = index;
  object.table_ = this;
}

void ObjectTable::vacate(std::uint32_t index) {
  constexpr std::size_t kept_entries = 1024;
  const std::lock_guard lock(lock_);
  slots_.set(index, nullptr);
  if (index < predefined_) return;
  if (index + 1 < used_) return vacant_.push_back(index);
  while (used_ > predefined_ && !find(used_ - 1)) --used_;
  slots_.trim(used_);
  if (vacant_.capacity() <= kept_entries + 4 * std::size_t{used_}) return;
  std::erase_if(vacant_, [this](std::uint32_t entry) { return entry >= used_; });
  vacant_.shrink_to_fit();
}

}  // namespace weft::mpi
