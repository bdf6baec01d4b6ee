// MPI datatypes.
#pragma once

#include "datatype/buffer.hpp"
#include "mpi/attributes.hpp"
#include "mpi/process.hpp"

namespace weft::mpi {

class Datatype final : public Object {
 public:
  Count size() const { return size_; }
  Count extent() const { return extent_; }

  // The user's `count` elements at `address`, after checking all three. The layout lives as long as this type.
  datatype::Buffer buffer(const void* address, Count count) const;

  Attributes attributes;

 private:
  Count size_ = 0, extent_ = 0;
};

}  // namespace weft::mpi
