#include "abi/fortran/buffers.hpp"

#include "abi/fortran/markers.hpp"
#include "abi/fortran/section_map.hpp"
#include "abi/guard.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/runtime.hpp"

namespace weft::fortran {
namespace {

using namespace abi;
using Bytes = std::vector<std::byte>;

Object* object_of(Owner given) {
  switch (given.kind) {
    case Owner::comm: return owner<Communicator>(given.handle);
    case Owner::win: return owner<Window>(given.handle);
    case Owner::file: return owner<File>(PMPI_File_f2c(given.handle));
    case Owner::session: return owner<Session>(given.handle);
    default: return no_owner;
  }
}

SectionMap map_of(const Section& section) { return {section, HandleOf<Datatype>::from_c(MPI_BYTE)->map()}; }

// Null for a datatype that the C function will refuse or ignore.
const Datatype* usable(MPI_Datatype datatype) {
  const Handle<Datatype> handle = HandleOf<Datatype>::from_c(datatype);
  return handle.object() && handle->is_committed() ? &*handle : nullptr;
}

// A section's elements, side by side.
class Copy {
 public:
  Copy(const Section& section, bool is_written)
      : map_(map_of(section).whole()), first_(section.first()), is_written_(is_written), bytes_(map_.size()) {
    read();
  }

  std::byte* data() { return bytes_.data(); }
  void read() { datatype::copy(section(), datatype::Buffer::of_all(bytes_)); }
  void write_back() const {
    if (is_written_) datatype::copy(datatype::Buffer::of_all(bytes_), section());
  }

  // While a request is under way, the program may change those elements of the section that the call does not name.
  // So only the bytes that differ from this `before` are written back.
  Bytes snapshot() const { return is_written_ ? datatype::packed_copy(section()) : Bytes(); }
  void write_back_changes(const Bytes& before) const {
    if (!is_written_) return;
    Bytes merged = datatype::packed_copy(section());
    for (std::size_t i = 0; i < merged.size(); ++i) merged[i] = bytes_[i] != before[i] ? bytes_[i] : merged[i];
    datatype::copy(datatype::Buffer::of_all(merged), section());
  }

 private:
  datatype::Buffer section() const { return {static_cast<std::byte*>(first_), map_.size(), &map_.layout(), 0}; }

  TypeMap map_;
  void* first_;
  bool is_written_;
  Bytes bytes_;
};

// Stands in for the request of a collective that works on copies, so that any language's wait writes them back.
class OnCopies final : public Operation {
 public:
  OnCopies(Request& inner, std::vector<Copy> copies) : inner_(inner), copies_(std::move(copies)) {}
  ~OnCopies() override { process().runtime().requests.recycle(inner_); }

  // A request that is not persistent has been started already.
  void start() override {
    snapshots_.clear();
    for (Copy& copy : copies_) {
      if (inner_.is_persistent) copy.read();
      snapshots_.push_back(copy.snapshot());
    }
    if (inner_.is_persistent) inner_.operation->start();
  }
  bool is_done() const override { return inner_.operation->is_done(); }
  void report(Status& status) const override {
    for (; !snapshots_.empty(); snapshots_.pop_back())
      copies_[snapshots_.size() - 1].write_back_changes(snapshots_.back());
    inner_.operation->report(status);
  }
  void explain(const Request&, diagnosis::Needs& needs) const override { inner_.operation->explain(inner_, needs); }
  void cancel() override { inner_.operation->cancel(); }
  void release() override { inner_.operation->release(); }

 private:
  Request& inner_;
  std::vector<Copy> copies_;
  mutable std::vector<Bytes> snapshots_;  // empty once the copies are written back
};

}  // namespace

struct Buffers::Kept {
  std::vector<Datatype*> datatypes;
  std::vector<Copy> copies;
};

template <class Step>
void Buffers::attempt(Step step) {
  if (error_) return;
  if (!kept_) kept_ = new Kept;
  const auto find_owner = [this] { return object_of(owner_); };
  error_ = guard<When::running>(function_, find_owner, step);
}

Buffers::Described Buffers::described(const Descriptor* array, MPI_Count count, MPI_Datatype datatype, int partitions) {
  const Section section(array);
  Described result{buffer(section.first()), count, datatype};
  if (!section.has_gaps() || count <= 0 || partitions <= 0) return result;
  attempt([&] {
    const Datatype* given = usable(datatype);
    if (!given || given->size() == 0) return;
    const SectionMap map = map_of(section);
    const auto placed = std::make_shared<Datatype>(
        process().gpus(),
        partitions == 1 ? map.place(given->map(), count) : map.place_partition(given->map(), count, partitions));
    placed->commit();
    kept_->datatypes.push_back(&*process().publish(placed));
    result = {section.first(), 1, HandleOf<Datatype>::to_c(placed.get())};
  });
  return result;
}

void* Buffers::copied(const Descriptor* array, bool is_written) {
  const Section section(array);
  void* address = buffer(section.first());
  if (section.has_gaps()) attempt([&] { address = kept_->copies.emplace_back(section, is_written).data(); });
  return address;
}

void* Buffers::lent(const Descriptor* array) {
  const Section section(array);
  if (section.has_gaps()) attempt([] { fail(ErrorClass::buffer, "the memory is an array section with gaps"); });
  return section.first();
}

void* Buffers::single(const Descriptor* array, MPI_Datatype datatype) {
  const Section section(array);
  if (const Datatype* type = section.has_gaps() ? usable(datatype) : nullptr; type && type->extent() > section.run())
    attempt(
        [&] { fail(ErrorClass::buffer, "the datatype's {} bytes span a gap in the array section", type->extent()); });
  return buffer(section.first());
}

int Buffers::release(int code, MPI_Request* request) {
  const std::unique_ptr<Kept> kept(kept_);
  for (Datatype* datatype : kept->datatypes) process().table<Datatype>().drop_user_reference(*datatype);
  if (kept->copies.empty()) return error_ ? error_ : code;
  attempt([&] {
    if (!request) {
      for (const Copy& copy : kept->copies) copy.write_back();
    } else if (code == MPI_SUCCESS) {
      Request& inner = *HandleOf<Request>::from_c(*request);
      HandleOf<Request>::store(*request, process().runtime().requests.make<OnCopies>(
                                             inner.comm.get(), inner.is_persistent, inner, std::move(kept->copies)));
    }
  });
  return error_ ? error_ : code;
}

}  // namespace weft::fortran
