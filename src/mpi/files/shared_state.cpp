#include "mpi/files/shared_state.hpp"

#include <cstring>

#include "collective/collectives.hpp"
#include "io/agreement.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

using datatype::Buffer;
using Kind = remote::Accumulate::Kind;

constexpr int pointer_size = sizeof(Count);

remote::Contribution part_of(int rank) {
  return {
      .kind = remote::Contribution::Kind::allocated, .size = rank == 0 ? pointer_size : 0, .alignment = alignof(Count)};
}

}  // namespace

SharedState::SharedState(Communicator& comm, Count pointer)
    : memory_(comm.runtime().remote_access, comm.team(), part_of(comm.rank())) {
  if (comm.rank() == 0) std::memcpy(memory_.target(0).base, &pointer, pointer_size);
  comm.team().run(collective::barrier);
}

Count SharedState::move_pointer(Count distance) {
  return update_pointer({Kind::reduce, pointer_size, datatype::Reduction::sum, datatype::Representation::int64},
                        distance);
}

Count SharedState::replace_pointer(Count value) { return update_pointer({Kind::replace, pointer_size}, value); }

Count SharedState::update_pointer(const remote::Accumulate& accumulate, Count operand) {
  const remote::Target& part = memory_.described_target(0);
  const auto address = reinterpret_cast<std::uintptr_t>(part.base);
  const remote::Place place{Buffer::contiguous(part.base, pointer_size), address, address + pointer_size};
  Count before = 0;
  memory_.accumulate(part, place, accumulate, Buffer::of(operand), Buffer::of(before));
  memory_.finish_here(&part);
  return before;
}

void SharedState::run_locked(bool is_write, const std::function<void()>& action) {
  const auto mode = is_write ? remote::LockMode::exclusive : remote::LockMode::shared;
  std::optional<Error> failure;
  memory_.lock(memory_.target(0), mode);
  io::attempt(failure, action);
  memory_.unlock(memory_.target(0), mode);
  if (failure) throw Error(*failure);
}

}  // namespace weft::mpi
