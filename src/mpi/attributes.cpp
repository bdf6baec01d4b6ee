#include "mpi/attributes.hpp"

#include <map>

#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/error_codes.hpp"
#include "mpi/runtime.hpp"
#include "mpi/windows/window.hpp"

namespace weft::mpi {

struct Attributes::Table {
  struct Entry {
    std::shared_ptr<Keyval> keyval;
    AttributeValue value;
    std::uint64_t serial;  // rises with each value that is set
    // The attribute can still be read while its delete callback runs, but the callback must not run twice.
    bool is_being_deleted = false;
  };

  Entry* find(const Keyval& keyval) {
    const auto found = entries.find(&keyval);
    return found == entries.end() ? nullptr : &found->second;
  }

  std::mutex mutex;
  std::map<const Keyval*, Entry> entries;
  std::uint64_t next_serial = 0;
};

Attributes::~Attributes() { delete table_.load(); }

Attributes::Table& Attributes::table() {
  Table* existing = table_;
  if (existing) return *existing;
  auto made = std::make_unique<Table>();
  return table_.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

std::optional<AttributeValue> Attributes::get(const Keyval& keyval) const {
  Table* table = table_;
  if (!table) return std::nullopt;
  const std::lock_guard lock(table->mutex);
  const Table::Entry* entry = table->find(keyval);
  return entry ? std::optional(entry->value) : std::nullopt;
}

void Attributes::replace(Object& owner, Keyval& keyval, const std::optional<AttributeValue>& value) {
  const auto kept_keyval = retain(keyval);
  const auto kept_owner = retain(owner);  // the callback may free either
  Table& table = this->table();
  std::unique_lock lock(table.mutex);
  // This repeats only if a value was set while the callback ran.
  for (Table::Entry* entry; (entry = table.find(keyval)) && !entry->is_being_deleted;) {
    const std::uint64_t serial = entry->serial;
    const AttributeValue old_value = entry->value;
    entry->is_being_deleted = true;
    lock.unlock();
    const auto code = keyval.on_delete ? keyval.on_delete(owner, keyval, old_value, keyval.extra_state) : ErrorCode();
    lock.lock();
    if ((entry = table.find(keyval)) && entry->serial == serial) {
      entry->is_being_deleted = false;
      if (code.is_success()) table.entries.erase(&keyval);
    }
    check_callback(code, "attribute delete");
  }
  if (value) table.entries.insert_or_assign(&keyval, Table::Entry{kept_keyval, *value, table.next_serial++});
}

// Leaves out the attributes that are being deleted.
std::vector<std::shared_ptr<Keyval>> Attributes::keyvals_oldest_first() const {
  Table* table = table_;
  if (!table) return {};
  const std::lock_guard lock(table->mutex);
  std::map<std::uint64_t, const Table::Entry*> by_serial;
  for (const auto& [keyval, entry] : table->entries)
    if (!entry.is_being_deleted) by_serial.emplace(entry.serial, &entry);
  std::vector<std::shared_ptr<Keyval>> keyvals;
  keyvals.reserve(by_serial.size());
  for (const auto& [serial, entry] : by_serial) keyvals.push_back(entry->keyval);
  return keyvals;
}

void Attributes::copy_to(Object& owner, Attributes& copy) const {
  for (const auto& keyval : keyvals_oldest_first()) {
    const auto value = get(*keyval);  // an earlier callback may have changed or deleted it
    if (!value || !keyval->on_copy) continue;
    std::optional<AttributeValue> copied;
    check_callback(keyval->on_copy(owner, *keyval, keyval->extra_state, *value, copied), "attribute copy");
    if (copied) copy.set(owner, *keyval, *copied);
  }
}

void Attributes::clear(Object& owner) {
  // A callback may set further attributes.
  for (auto keyvals = keyvals_oldest_first(); !keyvals.empty(); keyvals = keyvals_oldest_first())
    for (; !keyvals.empty(); keyvals.pop_back()) erase(owner, *keyvals.back());
}

namespace {

const char* plural_of(ObjectKind kind) {
  return kind == ObjectKind::comm ? "communicators" : kind == ObjectKind::datatype ? "datatypes" : "windows";
}

Keyval& readable(Handle<Keyval> keyval, ObjectKind kind) {
  if (keyval->kind != kind)
    fail(ErrorClass::keyval, "the attribute key is for {}, not for {}", plural_of(keyval->kind), plural_of(kind));
  return *keyval;
}

Keyval& changeable(Handle<Keyval> keyval, ObjectKind kind) {
  if (keyval->is_predefined())
    fail(ErrorClass::keyval, "{} is predefined and can only be read", ObjectTraits<Keyval>::names[keyval->index() + 1]);
  return readable(keyval, kind);
}

// Programs free a keyval from each of its delete callbacks, so it may be freed again as long as it lives.
void free_keyval(Process& process, const InOut<Handle<Keyval>>& keyval, ObjectKind kind) {
  process.table<Keyval>().drop_user_reference(changeable(keyval.get(), kind));
  keyval.set({});
}

void give_value(const std::optional<AttributeValue>& found, Out<AttributeValue> value, Out<int> flag) {
  if (found) value.set(*found);
  flag.set(found.has_value());
}

// An int that is worked out when it is first read, and then stays where it is.
template <class Compute>
Keyval::Locate computed_once(Compute compute) {
  struct Cell {
    std::once_flag once;
    int value = 0;
  };
  return [compute, cell = std::make_shared<Cell>()](const Abi&) {
    std::call_once(cell->once, [&] { cell->value = compute(); });
    return &cell->value;
  };
}

}  // namespace

void define_keyvals(Process& process) {
  const auto define = [&](const char* name, Keyval::Locate value) {
    process.predefine(name, std::make_shared<Keyval>(ObjectKind::comm, std::move(value)));
  };
  define("MPI_TAG_UB", computed_once([] { return INT_MAX; }));
  define("MPI_HOST", [](const Abi& abi) { return &abi.proc_null; });
  define("MPI_IO", [](const Abi& abi) { return &abi.any_source; });
  define("MPI_WTIME_IS_GLOBAL", computed_once([] { return 0; }));
  define("MPI_APPNUM", computed_once([&process] { return process.runtime().application_number(); }));
  define("MPI_UNIVERSE_SIZE", computed_once([&process] { return process.runtime().universe_size(); }));
  define("MPIX_FT", computed_once([&process] { return int{process.runtime().engine.failures().are_tolerated()}; }));
  define("MPI_LASTUSEDCODE", [&process](const Abi&) { return &process.error_codes().last_class(); });
  for (const char* name :
       {"MPI_WIN_BASE", "MPI_WIN_DISP_UNIT", "MPI_WIN_SIZE", "MPI_WIN_CREATE_FLAVOR", "MPI_WIN_MODEL"})
    process.predefine(name, std::make_shared<Keyval>(ObjectKind::win));
}

namespace call {

void comm_create_keyval(Process& process, const CopyFunction& on_copy, const DeleteFunction& on_delete,
                        Out<Handle<Keyval>> keyval, void* extra_state) {
  keyval.set(process.publish(std::make_shared<Keyval>(ObjectKind::comm, on_copy, on_delete, extra_state)));
}

void comm_free_keyval(Process& process, InOut<Handle<Keyval>> keyval) {
  free_keyval(process, keyval, ObjectKind::comm);
}

void comm_set_attr(Process&, Handle<Communicator> comm, Handle<Keyval> keyval, const AttributeValue& value) {
  comm->attributes.set(*comm, changeable(keyval, ObjectKind::comm), value);
}

void comm_get_attr(Process&, Handle<Communicator> comm, Handle<Keyval> keyval, Out<AttributeValue> value, Out<int> flag,
                   const Abi& abi) {
  const Attributes& attributes = comm->attributes;
  const Keyval& key = readable(keyval, ObjectKind::comm);
  give_value(key.shared_value ? AttributeValue::number_at(key.shared_value(abi)) : attributes.get(key), value, flag);
}

void comm_delete_attr(Process&, Handle<Communicator> comm, Handle<Keyval> keyval) {
  comm->attributes.erase(*comm, changeable(keyval, ObjectKind::comm));
}

void type_create_keyval(Process& process, const CopyFunction& on_copy, const DeleteFunction& on_delete,
                        Out<Handle<Keyval>> keyval, void* extra_state) {
  keyval.set(process.publish(std::make_shared<Keyval>(ObjectKind::datatype, on_copy, on_delete, extra_state)));
}

void type_free_keyval(Process& process, InOut<Handle<Keyval>> keyval) {
  free_keyval(process, keyval, ObjectKind::datatype);
}

void type_set_attr(Process&, Handle<Datatype> datatype, Handle<Keyval> keyval, const AttributeValue& value) {
  datatype->attributes.set(*datatype, changeable(keyval, ObjectKind::datatype), value);
}

void type_get_attr(Process&, Handle<Datatype> datatype, Handle<Keyval> keyval, Out<AttributeValue> value,
                   Out<int> flag) {
  give_value(datatype->attributes.get(readable(keyval, ObjectKind::datatype)), value, flag);
}

void type_delete_attr(Process&, Handle<Datatype> datatype, Handle<Keyval> keyval) {
  datatype->attributes.erase(*datatype, changeable(keyval, ObjectKind::datatype));
}

void win_create_keyval(Process& process, const CopyFunction& on_copy, const DeleteFunction& on_delete,
                       Out<Handle<Keyval>> keyval, void* extra_state) {
  keyval.set(process.publish(std::make_shared<Keyval>(ObjectKind::win, on_copy, on_delete, extra_state)));
}

void win_free_keyval(Process& process, InOut<Handle<Keyval>> keyval) { free_keyval(process, keyval, ObjectKind::win); }

void win_set_attr(Process&, Handle<Window> window, Handle<Keyval> keyval, const AttributeValue& value) {
  window->attributes.set(*window, changeable(keyval, ObjectKind::win), value);
}

void win_get_attr(Process&, Handle<Window> handle, Handle<Keyval> keyval, Out<AttributeValue> value, Out<int> flag,
                  const Abi& abi) {
  const Window& window = *handle;
  const Keyval& key = readable(keyval, ObjectKind::win);
  give_value(key.is_predefined() ? window.describe(key, abi) : window.attributes.get(key), value, flag);
}

void win_delete_attr(Process&, Handle<Window> window, Handle<Keyval> keyval) {
  window->attributes.erase(*window, changeable(keyval, ObjectKind::win));
}

}  // namespace call
}  // namespace weft::mpi
