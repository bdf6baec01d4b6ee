// MPI treats a section as if it had been copied to adjacent memory. This finds where the bytes of that copy really lie.
#pragma once

#include "abi/fortran/section.hpp"
#include "mpi/datatypes/type_map.hpp"

namespace weft::fortran {

class SectionMap {
 public:
  // The section has gaps. `byte` is the map of MPI_BYTE.
  SectionMap(const Section& section, const mpi::TypeMap& byte);

  const mpi::TypeMap& whole() const { return levels_.back(); }
  // Where `count` elements of a type lie in the section, as one element. Fails if they reach beyond it.
  mpi::TypeMap place(const mpi::TypeMap& type, mpi::Count count) const;
  // The same for the first of several partitions, with an extent that leads to the next.
  mpi::TypeMap place_partition(const mpi::TypeMap& type, mpi::Count count, int partitions) const;

 private:
  void require_room(const mpi::TypeMap& data) const;
  // Adds the bytes [begin, end) of a level that starts at `offset`.
  void add_range(mpi::TypeMap::Builder& builder, int level, mpi::Count offset, mpi::Count begin, mpi::Count end) const;
  // Adds the bytes that a datatype's step names.
  void add_step(mpi::TypeMap::Builder& builder, const datatype::Step& step, datatype::Offset origin) const;

  // Each level is the one below, repeated. The lowest is a byte.
  std::vector<mpi::TypeMap> levels_;
  std::vector<mpi::Count> strides_;
};

}  // namespace weft::fortran
