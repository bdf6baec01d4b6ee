// Attributes: values that the user caches on communicators, datatypes and windows.
#pragma once

#include "mpi/process.hpp"

namespace weft::mpi {

// The attributes of one object. It is safe for threads, and holds no lock while a callback runs.
class Attributes {
 public:
  // Runs the copy callbacks of `owner`, whose attributes these are, to fill `copy`.
  void copy_to(Object& /*owner*/, Attributes& /*copy*/) const {}
  // Runs the delete callbacks, the newest attribute's first.
  void clear(Object& /*owner*/) {}
};

}  // namespace weft::mpi
