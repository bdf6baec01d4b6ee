// Reduction operations.
#pragma once

#include "datatype/reducer.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {

class Op final : public Object {
 public:
  // Fails if the operation does not apply to the type. The result is valid as long as both of them live.
  datatype::Reducer reducer(Datatype& type) const;
};

}  // namespace weft::mpi
