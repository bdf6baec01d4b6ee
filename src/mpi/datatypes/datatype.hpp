// MPI datatypes.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "datatype/gpu/gpus.hpp"
#include "mpi/attributes.hpp"
#include "mpi/datatypes/type_map.hpp"
#include "mpi/process.hpp"

namespace weft::mpi {

struct Contents;

// Arranges the maps that `map_of` gives for a constructor's old types. A file's representation has other sizes for the
// basic types, and makes the same arrangement of those.
using MapOf = std::function<const TypeMap&(const Datatype&)>;
using Recipe = std::function<TypeMap(const Contents& contents, const MapOf& map_of)>;

// The call that made a datatype, as MPI_Type_get_contents returns it.
struct Contents {
  Combiner combiner = Combiner::named;
  bool large = false;  // whether it was the _c form
  std::vector<int> integers;
  std::vector<Count> addresses, large_counts;
  std::vector<std::shared_ptr<Datatype>> datatypes;
  Recipe recipe;  // empty for a predefined type

  Count count(Count index) const { return large ? large_counts[index] : integers[index]; }
  void add_count(Count value) { large ? large_counts.push_back(value) : integers.push_back(static_cast<int>(value)); }
  void add_address(Count value) { (large ? large_counts : addresses).push_back(value); }
};

class Datatype final : public Object {
 public:
  Datatype(datatype::Gpus& gpus, TypeMap map, Contents contents = {})
      : gpus_(gpus), map_(std::move(map)), contents_(std::move(contents)) {}
  ~Datatype() override;

  Count size() const { return map_.size(); }
  Count extent() const { return map_.extent(); }
  const TypeMap& map() const { return map_; }
  const Contents& contents() const { return contents_; }

  void commit();
  bool is_committed() const { return adjacent_below_.load(std::memory_order_relaxed) != 0; }

  // Whether the user's `count` elements at `address` are a valid buffer of adjacent bytes in host memory.
  bool is_plain(const void* address, Count count) const {
    return is_adjacent(address, count) && (gpus_.drivers.are_absent() || is_on_host(address));
  }
  // Only for those.
  datatype::Buffer adjacent_buffer(const void* address, Count count) const {
    return {datatype::displace(address, map_.true_lower_bound()), count * size()};
  }
  // The user's `count` elements at `address`, after checking all three. The layout lives as long as this type.
  datatype::Buffer buffer(const void* address, Count count) const {
    if (is_adjacent(address, count) && gpus_.drivers.are_absent()) [[likely]]
      return adjacent_buffer(address, count);
    return general_buffer(address, count);
  }
  // The same for an address that is known not to be on a GPU.
  datatype::Buffer host_buffer(const void* address, Count count) const;

  // The same for memory that is not the caller's: `base` is an offset, and `span` gets the offsets that are covered.
  datatype::Buffer offsets(Count count, Span& span) const {
    if (!is_adjacent(count)) return scattered_offsets(count, span);
    span = {map_.true_lower_bound(), map_.true_lower_bound() + count * size()};
    return {datatype::displace(nullptr, span.low), count * size()};
  }

  std::string name() const;
  void set_name(std::string_view name);

  // The one type that stands for this one when an MPI_Type_create_f90 function is called with these contents.
  Datatype& fortran_kind(Contents contents);

  Attributes attributes;

 private:
  bool is_adjacent(Count count) const {
    return static_cast<std::uint64_t>(count) < adjacent_below_.load(std::memory_order_relaxed);
  }
  bool is_adjacent(const void* address, Count count) const {
    return is_adjacent(count) && ((address && address != in_place) || (!address && count == 0));
  }
  [[gnu::cold]] bool is_on_host(const void* address) const;
  datatype::Buffer general_buffer(const void* address, Count count) const;
  datatype::Buffer scattered_offsets(Count count, Span& span) const;
  Count checked_size(Count count) const;

  // Any smaller count of elements is adjacent bytes in order, of a size that fits. Zero until the type is committed.
  std::atomic<std::uint64_t> adjacent_below_ = 0;
  datatype::Gpus& gpus_;
  const TypeMap map_;
  Contents contents_;
  mutable std::mutex mutex_;  // guards the rest
  std::string name_;
  std::vector<std::shared_ptr<Datatype>> fortran_kinds_;
};

// The type of a buffer of `count` elements. Programs built with MPICH pass MPI_DATATYPE_NULL for an empty one.
inline Datatype& type_for(Process& process, Handle<Datatype> type, Count count) {
  return type.is_null() && count == 0 ? process.predefined<Datatype>("MPI_BYTE") : *type;
}

void define_datatypes(Process& process);

}  // namespace weft::mpi
