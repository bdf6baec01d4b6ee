// The kernels for NVIDIA's GPUs, as PTX, which the driver compiles for whichever GPU it has.
// All their parameters have 64 bits, and the first is the number of threads that have work.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datatype/reduction.hpp"

namespace weft::datatype::kernels {

// Each text has one kernel.
inline constexpr const char* name = "weft";
inline constexpr std::uint64_t widest_unit = 16;

// (threads, unit, unpacks, packed, position, origin, stride, size, table, count): each thread moves `unit` bytes of the
// step that `origin`, `stride`, `size` and the StepTable describe, from its packed byte `position` on.
std::string transfer();

// (threads, left, right): right = left op right, an element to a thread, with the bits that the host's kernel gives.
// There is none for pairs, for complex halves, or for numbers wider than 64 bits.
std::optional<std::string> reduction(Reduction reduction, Representation representation);

}  // namespace weft::datatype::kernels
