// The kernels' texts, which a driver compiles for whichever GPU it has: PTX for NVIDIA, and hip_kernels.hpp for AMD.
// All their parameters have 64 bits, and the first is the number of threads that have work.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datatype/reduction.hpp"

namespace weft::datatype::kernels {

extern const char* const hip_source;
// Each text of PTX has one kernel.
inline constexpr const char* name = "weft";
inline constexpr std::uint64_t widest_unit = 16;

// (threads, unit, unpacks, packed, position, origin, stride, size, table, count): each thread moves `unit` bytes of the
// step that `origin`, `stride`, `size` and the StepTable describe, from its packed byte `position` on.
std::string transfer();

// Of an element, which has one number or two. An integer has no fraction.
struct Format {
  // The NaN that the host makes of operands that are none.
  std::uint64_t new_nan() const;

  std::uint64_t bits, fraction_bits;
  bool is_signed = true;
  std::uint64_t scalars = 1;
};
std::optional<Format> format_of(Representation representation);

// (threads, left, right), and for AMD the operation and the format: right = left op right, an element to a thread, with
// the bits that the host's kernel gives. There is none for pairs, for complex halves, or for numbers wider than 64
// bits.
std::optional<std::string> reduction(Reduction reduction, Representation representation);

}  // namespace weft::datatype::kernels
