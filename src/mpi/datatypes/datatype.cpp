// A datatype's life after its construction, and what can be asked of it.
#include "mpi/datatypes/datatype.hpp"

#include "base/release.hpp"
#include "mpi/calls.hpp"

namespace weft::mpi {
namespace {

bool is_fortran_kind(Combiner combiner) {
  return combiner == Combiner::f90_real || combiner == Combiner::f90_complex || combiner == Combiner::f90_integer;
}

void require_small_contents(const Datatype& type) {
  if (type.contents().large)
    fail(ErrorClass::type, "the datatype was made with large counts, so it needs this function's _c form");
}

template <class Value, class Stored>
void require_room(const std::vector<Value>& values, const OutArray<Stored>& array, Count room, const char* name) {
  if (room < std::ssize(values)) fail(ErrorClass::arg, "{} is {}, but the datatype has {}", name, room, values.size());
  array.require(std::ssize(values));
}

template <class Value>
void store(const std::vector<Value>& values, const OutArray<Value>& array) {
  for (Count i = 0; i < std::ssize(values); ++i) array.set(i, values[i]);
}

}  // namespace

Datatype::~Datatype() {
  for (auto& part : contents_.datatypes)
    if (part && !part->is_predefined()) release_without_recursion(std::move(part));
}

void Datatype::commit() {
  std::uint64_t most_adjacent = 0;
  if (size() == 0)
    most_adjacent = INT64_MAX;
  else if (map_.layout().is_contiguous())
    most_adjacent = extent() == size() ? INT64_MAX / size() : 1;
  adjacent_below_.store(most_adjacent + 1, std::memory_order_relaxed);
}

Count Datatype::checked_size(Count count) const {
  require_not_negative(count, "count", ErrorClass::count);
  if (!is_committed()) fail(ErrorClass::type, "the datatype has not been committed");
  return checked_product(count, size());
}

datatype::Buffer Datatype::scattered_offsets(Count count, Span& span) const {
  const Count bytes = checked_size(count), last = checked_product(count - 1, extent());
  span = {checked_sum(map_.true_lower_bound(), std::min<Count>(last, 0)),
          checked_sum(map_.true_upper_bound(), std::max<Count>(last, 0))};
  return {nullptr, bytes, &map_.layout(), extent()};
}

bool Datatype::is_on_host(const void* address) const { return !gpus_.drivers.find(adjacent_buffer(address, 1).base); }

datatype::Buffer Datatype::general_buffer(const void* address, Count count) const {
  const datatype::Buffer described = host_buffer(address, count);
  if (described.is_contiguous()) return gpus_.locate(described.base, described.size);
  return gpus_.locate(described, map_.true_lower_bound(), map_.true_upper_bound());
}

datatype::Buffer Datatype::host_buffer(const void* address, Count count) const {
  const Count bytes = checked_size(count);
  if (address == in_place) fail(ErrorClass::buffer, "MPI_IN_PLACE is not allowed for this buffer");
  if (!address && bytes != 0 && map_.true_lower_bound() == 0)
    fail(ErrorClass::buffer, "the buffer is a null pointer, but its count is {}", count);
  if (is_adjacent(count)) return adjacent_buffer(address, count);
  return {datatype::displace(address, 0), bytes, &map_.layout(), extent()};
}

std::string Datatype::name() const {
  const std::lock_guard lock(mutex_);
  return name_;
}

void Datatype::set_name(std::string_view name) {
  const std::lock_guard lock(mutex_);
  name_ = name.substr(0, name.find_last_not_of(' ') + 1);
}

Datatype& Datatype::fortran_kind(Contents contents) {
  const std::lock_guard lock(mutex_);
  for (const auto& kind : fortran_kinds_)
    if (kind->contents_.integers == contents.integers) return *kind;
  Datatype& kind = *fortran_kinds_.emplace_back(std::make_shared<Datatype>(gpus_, map_, std::move(contents)));
  kind.commit();
  return kind;
}

namespace call {

void type_commit(Process&, InOut<Handle<Datatype>> datatype) { datatype.get()->commit(); }

void type_free(Process& process, InOut<Handle<Datatype>> datatype) {
  const auto type = retain(*datatype.get());
  if (type->is_predefined()) fail(ErrorClass::type, "{} is predefined and cannot be freed", type->name());
  if (is_fortran_kind(type->contents().combiner))
    fail(ErrorClass::type, "a datatype from an MPI_Type_create_f90 function is predefined and cannot be freed");
  process.release(datatype);
  if (ObjectTable::has_user_references(*type)) return;
  try {
    type->attributes.clear(*type);
  } catch (...) {
    datatype.set(process.publish(type));  // a delete callback that fails leaves the type with the user
    throw;
  }
}

void type_size(Process&, Handle<Datatype> datatype, Out<Count> size) { size.set(datatype->size()); }

void type_extent(Process&, Handle<Datatype> datatype, Out<Count> extent) { extent.set(datatype->extent()); }

void type_lb(Process&, Handle<Datatype> datatype, Out<Count> displacement) {
  displacement.set(datatype->map().lower_bound());
}

void type_ub(Process&, Handle<Datatype> datatype, Out<Count> displacement) {
  displacement.set(datatype->map().upper_bound());
}

void type_get_extent(Process&, Handle<Datatype> datatype, Out<Count> lb, Out<Count> extent) {
  lb.set(datatype->map().lower_bound());
  extent.set(datatype->extent());
}

void type_get_true_extent(Process&, Handle<Datatype> datatype, Out<Count> true_lb, Out<Count> true_extent) {
  true_lb.set(datatype->map().true_lower_bound());
  true_extent.set(datatype->map().true_extent());
}

void type_get_name(Process&, Handle<Datatype> datatype, Text type_name, Out<int> resultlen) {
  resultlen.set(type_name.set(datatype.is_null() ? "MPI_DATATYPE_NULL" : datatype->name()));
}

void type_set_name(Process&, Handle<Datatype> datatype, std::string_view type_name) { datatype->set_name(type_name); }

void type_get_envelope(Process& process, Handle<Datatype> datatype, Out<Count> num_integers, Out<Count> num_addresses,
                       Out<Count> num_datatypes, Out<Combiner> combiner) {
  require_small_contents(*datatype);
  type_get_envelope_c(process, datatype, num_integers, num_addresses, {}, num_datatypes, combiner);
}

void type_get_envelope_c(Process&, Handle<Datatype> datatype, Out<Count> num_integers, Out<Count> num_addresses,
                         Out<Count> num_large_counts, Out<Count> num_datatypes, Out<Combiner> combiner) {
  const Contents& contents = datatype->contents();
  num_integers.set(std::ssize(contents.integers));
  num_addresses.set(std::ssize(contents.addresses));
  num_large_counts.set(std::ssize(contents.large_counts));
  num_datatypes.set(std::ssize(contents.datatypes));
  combiner.set(contents.combiner);
}

void type_get_contents(Process& process, Handle<Datatype> datatype, int max_integers, int max_addresses,
                       int max_datatypes, OutArray<int> integers, OutArray<Count> addresses,
                       OutArray<Handle<Datatype>> datatypes) {
  require_small_contents(*datatype);
  type_get_contents_c(process, datatype, max_integers, max_addresses, 0, max_datatypes, integers, addresses,
                      {nullptr, nullptr, ""}, datatypes);
}

void type_get_contents_c(Process& process, Handle<Datatype> datatype, Count max_integers, Count max_addresses,
                         Count max_large_counts, Count max_datatypes, OutArray<int> integers, OutArray<Count> addresses,
                         OutArray<Count> large_counts, OutArray<Handle<Datatype>> datatypes) {
  const Contents& contents = datatype->contents();
  if (contents.combiner == Combiner::named)
    fail(ErrorClass::type, "{} is predefined and has no contents", datatype->name());
  require_room(contents.integers, integers, max_integers, "max_integers");
  require_room(contents.addresses, addresses, max_addresses, "max_addresses");
  require_room(contents.large_counts, large_counts, max_large_counts, "max_large_counts");
  require_room(contents.datatypes, datatypes, max_datatypes, "max_datatypes");
  store(contents.integers, integers);
  store(contents.addresses, addresses);
  store(contents.large_counts, large_counts);
  for (Count i = 0; i < std::ssize(contents.datatypes); ++i) datatypes.set(i, process.publish(contents.datatypes[i]));
}

void get_address(Process&, const void* location, Out<Count> address) {
  address.set(reinterpret_cast<std::intptr_t>(location));
}

void get_count(Process&, const Status& status, Handle<Datatype> datatype, Out<Count> count) {
  const Count size = datatype->size();
  if (size == 0) return count.set(status.bytes == 0 ? 0 : undefined);
  count.set(status.bytes % size == 0 ? status.bytes / size : undefined);
}

void get_elements(Process&, const Status& status, Handle<Datatype> datatype, Out<Count> count) {
  count.set(datatype->map().signature().convert(status.bytes, &Amount::bytes, &Amount::elements).value_or(undefined));
}

void status_set_elements(Process&, InOut<Status> status, Handle<Datatype> datatype, Count count) {
  require_not_negative(count, "count", ErrorClass::count);
  const auto bytes = datatype->map().signature().convert(count, &Amount::elements, &Amount::bytes);
  if (!bytes) fail(ErrorClass::count, "count is {}, but the datatype has no elements", count);
  Status changed = status.get();
  changed.bytes = *bytes;
  status.set(changed);
}

}  // namespace call
}  // namespace weft::mpi
