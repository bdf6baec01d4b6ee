// Barriers and small reductions within a node.
#pragma once

#include "collective/board/single_step.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/quick/plain.hpp"

namespace weft::mpi::quick {

inline bool barrier(Process&, const Communicator* comm) {
  if (!is_sound(comm) || !collective::single_step::serves(comm->team(), 0)) [[unlikely]]
    return false;
  comm->count_collective(0);
  collective::single_step::barrier(comm->team());
  return true;
}

bool reduce_by(auto algorithm, const void* in, void* out, Count count, Datatype* type, const Op* op,
               const Communicator* comm, auto... options) {
  if (in == in_place) in = out;
  if (!is_sound(comm) || !op || !is_plain(in, count, type) || !is_plain(out, count, type) ||
      !collective::single_step::serves(comm->team(), count * type->size())) [[unlikely]]
    return false;
  const Buffer input = type->adjacent_buffer(in, count), output = type->adjacent_buffer(out, count);
  const datatype::Reducer reducer = op->reducer(*type);
  comm->count_collective(input.size);
  algorithm(comm->team(), input.base, output.base, input.size, reducer, options...);
  return true;
}

inline bool allreduce(Process&, const void* in, void* out, Count count, Datatype* type, const Op* op,
                      const Communicator* comm) {
  return reduce_by(collective::single_step::allreduce, in, out, count, type, op, comm);
}

inline bool scan(Process&, const void* in, void* out, Count count, Datatype* type, const Op* op,
                 const Communicator* comm) {
  return reduce_by(collective::single_step::scan, in, out, count, type, op, comm, true);
}

inline bool exscan(Process&, const void* in, void* out, Count count, Datatype* type, const Op* op,
                   const Communicator* comm) {
  return reduce_by(collective::single_step::scan, in, out, count, type, op, comm, false);
}

}  // namespace weft::mpi::quick
