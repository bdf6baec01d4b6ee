// The predefined reductions, as kernels over packed elements.
#pragma once

#include <cstddef>

#include "datatype/instruction_set.hpp"

namespace weft::datatype {

enum class Reduction { max, min, sum, prod, land, band, lor, bor, lxor, bxor, minloc, maxloc };

// How an element is represented. A pair is a value and then an index, packed with no padding between or after them.
enum class Representation {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  logical8,  // Fortran's
  logical16,
  logical32,
  logical64,
  logical128,
  float16,
  bfloat16,
  float32,
  float64,
  long_double,
  float128,
  complex_float16,
  complex_float32,
  complex_float64,
  complex_long_double,
  complex_float128,
  pair_int16_int32,
  pair_int32_int32,
  pair_int64_int32,
  pair_float32_int32,
  pair_float64_int32,
  pair_long_double_int32,
  pair_float32_float32,
  pair_float64_float64,
};

// out[i] = left[i] op right[i]. No pointer need be aligned. `out` may equal either input, or else overlaps neither.
using ReductionKernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count);

// Null where the operation has no meaning for the representation. Every instruction set gives the same bits.
ReductionKernel find_kernel(Reduction reduction, Representation representation,
                            InstructionSet instructions = best_instruction_set());

}  // namespace weft::datatype
