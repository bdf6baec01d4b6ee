// The portable representation, for packed buffers and files.
#pragma once

#include <algorithm>
#include <bit>

#include "datatype/elements.hpp"
#include "mpi/datatypes/signature.hpp"

namespace weft::mpi {

// Converts the numbers that a scalar consists of: two if it is complex, or else one. In external32 they are big-endian,
// long double is IEEE quadruple precision, and long and wchar_t keep only their low half.
class NumberFormat {
 public:
  explicit NumberFormat(const Pattern& scalar)
      : per_scalar(scalar.basic->category == Category::complex ? 2 : 1),
        size(scalar.amount.bytes / per_scalar),
        external_size(scalar.amount.external_bytes / per_scalar),
        representation_(scalar.basic->representation) {}

  void to_external(const std::byte* native, std::byte* external) const {
    datatype::Float128 quadruple = 0;
    if (is_long_double()) {
      quadruple = datatype::Packed<long double>::load(native);
      native = reinterpret_cast<const std::byte*>(&quadruple);
    }
    std::reverse_copy(native, native + external_size, external);
  }

  void from_external(const std::byte* external, std::byte* native) const {
    std::reverse_copy(external, external + external_size, native);
    const bool extends_sign = representation_ == Representation::int64 && external[0] >= std::byte{0x80};
    std::fill(native + external_size, native + size, extends_sign ? std::byte{0xff} : std::byte{0});
    if (is_long_double()) {
      const auto value = static_cast<long double>(datatype::Packed<datatype::Float128>::load(native));
      datatype::Packed<long double>::store(native, value);
    }
  }

  const Count per_scalar, size, external_size;

 private:
  using Representation = datatype::Representation;
  static_assert(std::endian::native == std::endian::little);

  bool is_long_double() const {
    return representation_ == Representation::long_double || representation_ == Representation::complex_long_double;
  }

  Representation representation_;
};

}  // namespace weft::mpi
