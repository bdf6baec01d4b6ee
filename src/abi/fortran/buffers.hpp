// The buffers of one mpi_f08 call. Those without gaps are passed on as they are, and need no more than a look.
#pragma once

#include <mpi.h>

#include "abi/fortran/section.hpp"

namespace weft::fortran {

// The handle whose error handler applies.
struct Owner {
  enum Kind { none, comm, win, file, session } kind = none;
  int handle = 0;
};

class Buffers {
 public:
  struct Described {
    void* address;
    MPI_Count count;
    MPI_Datatype datatype;
  };

  Buffers(const char* function, Owner owner) : function_(function), owner_(owner) {}

  // For a buffer that has a count and a datatype to itself. A section gets a datatype of its own and is not copied.
  Described described(const Descriptor* array, MPI_Count count, MPI_Datatype datatype, int partitions = 1);
  // For the buffers of collectives, which share their datatypes or have a part for each rank. A section is copied.
  void* readable(const Descriptor* array) { return copied(array, false); }
  void* writable(const Descriptor* array) { return copied(array, true); }
  // For memory that MPI goes on using, such as a window's. It must have no gaps.
  void* lent(const Descriptor* array);
  // For a buffer of one element, which must not span a gap.
  void* single(const Descriptor* array, MPI_Datatype datatype);

  // If not, the error handler has been called.
  bool are_valid() const { return error_ == MPI_SUCCESS; }
  // Ends the call, and returns its error code. Copies are written back now, or else when the request completes.
  int finish(int code, MPI_Request* request = nullptr) { return kept_ ? release(code, request) : code; }

 private:
  struct Kept;

  void* copied(const Descriptor* array, bool is_written);
  int release(int code, MPI_Request* request);
  template <class Step>
  void attempt(Step step);

  const char* function_;
  Owner owner_;
  int error_ = MPI_SUCCESS;
  Kept* kept_ = nullptr;  // deleted by `finish`, which spares hundreds of procedures a destructor
};

}  // namespace weft::fortran
