#pragma once

namespace weft::datatype {

// Weft's true is 1. Intel's compilers negate every bit of a LOGICAL, and so make a false of -2 from that.
template <class Integer>
constexpr bool is_true_in_fortran(Integer logical) {
  return logical != 0 && logical != static_cast<Integer>(-2);
}

}  // namespace weft::datatype
