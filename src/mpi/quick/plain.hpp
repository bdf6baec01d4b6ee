// The quick paths are compiled into the entry points, which try them before the core's functions. Each serves the usual
// case of its call in a fraction of the instructions. For any other, right or wrong, it returns false and has changed
// nothing, so all rules and errors stay with the core. An object is null if its handle is null or invalid, and results
// are abi::Direct.
#pragma once

#include "mpi/communicators/communicator.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi::quick {

using datatype::Buffer;

inline bool is_plain(const void* address, Count count, const Datatype* type) {
  return type && type->is_plain(address, count);
}

inline bool is_sound(const Communicator* comm) { return comm && comm->lane_if_sound(); }

}  // namespace weft::mpi::quick
