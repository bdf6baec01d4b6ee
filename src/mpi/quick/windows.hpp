// Access to memory of this node, which is little more than a load, a store or an atomic instruction.
#pragma once

#include "base/bytes.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/quick/plain.hpp"
#include "mpi/runtime.hpp"
#include "mpi/windows/window.hpp"

namespace weft::mpi::quick {

// The target's part, if that is mapped host memory and an epoch is open for it.
inline const remote::Target* part_at_hand(const Window* window, int rank) {
  const remote::Target* target = window ? window->memory.near_target(rank) : nullptr;
  if (!target || !Epochs::is_open(*target) || !target->is_mapped || target->is_opaque) [[unlikely]]
    return nullptr;
  return target;
}

// Where the target has the counterpart of a plain buffer. Null if that is not at hand, or lies outside the window.
inline std::byte* counterpart(const Process& process, const void* address, Count count, const Datatype* type, int rank,
                              Count displacement, const Window* window) {
  const remote::Target* target = part_at_hand(window, rank);
  Count start = 0;
  if (!target || process.recorder || !is_plain(address, count, type) || type->map().true_lower_bound() != 0 ||
      displacement < 0 || __builtin_mul_overflow(displacement, target->unit, &start) ||
      count * type->size() > target->size - start) [[unlikely]]
    return nullptr;
  return target->base + start;
}

inline bool put(Process& process, const void* address, Count count, const Datatype* type, int rank, Count displacement,
                Count target_count, const Datatype* target_type, const Window* window) {
  std::byte* there = counterpart(process, address, count, type, rank, displacement, window);
  if (!there || count != target_count || type != target_type) [[unlikely]]
    return false;
  move_bytes(there, static_cast<const std::byte*>(address), count * type->size());
  return true;
}

inline bool get(Process& process, void* address, Count count, const Datatype* type, int rank, Count displacement,
                Count target_count, const Datatype* target_type, const Window* window) {
  const std::byte* there = counterpart(process, address, count, type, rank, displacement, window);
  if (!there || count != target_count || type != target_type) [[unlikely]]
    return false;
  move_bytes(static_cast<std::byte*>(address), there, count * type->size());
  return true;
}

// For a sum of integers, which is what counters use.
inline bool fetch_and_op(Process& process, const void* address, void* result, const Datatype* type, int rank,
                         Count displacement, const Op* op, const Window* window) {
  std::byte* there = counterpart(process, address, 1, type, rank, displacement, window);
  if (!there || !type->is_plain(result, 1) || !op || op->reduction() != datatype::Reduction::sum) [[unlikely]]
    return false;
  const Signature& signature = type->map().signature();
  const BasicType* basic = signature.count == 1 ? signature.pattern->basic : nullptr;
  if (!basic || basic->category != Category::integer) [[unlikely]]
    return false;
  window->memory.poll_now_and_then();
  return remote::try_fetch_add(process.runtime().engine.node(), *window->memory.near_target(rank)->control, there,
                               type->size(), static_cast<const std::byte*>(address), static_cast<std::byte*>(result));
}

inline bool win_flush(Process&, int rank, Window* window) {
  const remote::Target* target = part_at_hand(window, rank);
  if (!target) [[unlikely]]
    return false;
  window->epochs.require_passive(target);
  window->memory.synchronize();
  return true;
}

}  // namespace weft::mpi::quick
