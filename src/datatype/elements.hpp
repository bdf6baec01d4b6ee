// The values that reductions work on, and how each is read from and written to packed, unaligned memory.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "datatype/short_floats.hpp"

namespace weft::datatype {

#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

template <class Real>
struct Complex {
  Real real;
  Real imaginary;
};

template <class Value, class Index>
struct Located {
  Value value;
  Index index;
};

template <class Element>
struct Packed {
  static constexpr std::size_t size = sizeof(Element);
  // An x87 long double fills ten bytes. The rest is written as zeros, so that every rank gets the same bits.
  static constexpr std::size_t used = std::is_same_v<Element, long double> && LDBL_MANT_DIG == 64 ? 10 : size;

  [[gnu::always_inline]] static Element load(const std::byte* from) {
    Element element;
    std::memcpy(&element, from, size);
    return element;
  }
  [[gnu::always_inline]] static void store(std::byte* to, Element element) {
    std::memcpy(to, &element, used);
    if constexpr (used < size) std::memset(to + used, 0, size - used);
  }
};

template <class Element, class First, class Second>
struct PackedPair {
  static constexpr std::size_t size = sizeof(First) + sizeof(Second);

  [[gnu::always_inline]] static Element load(const std::byte* from) {
    return {Packed<First>::load(from), Packed<Second>::load(from + sizeof(First))};
  }
  [[gnu::always_inline]] static void store(std::byte* to, Element element) {
    const auto [first, second] = element;
    Packed<First>::store(to, first);
    Packed<Second>::store(to + sizeof(First), second);
  }
};

template <class Real>
struct Packed<Complex<Real>> : PackedPair<Complex<Real>, Real, Real> {};

template <class Value, class Index>
struct Packed<Located<Value, Index>> : PackedPair<Located<Value, Index>, Value, Index> {};

template <class Number>
concept ShortFloat = std::is_same_v<Number, Float16> || std::is_same_v<Number, BFloat16>;

// To and from a type that the processor computes in.
template <class Number>
[[gnu::always_inline]] inline auto widen(Number number) {
  if constexpr (ShortFloat<Number>) {
    return number.widen();
  } else {
    return number;
  }
}

template <class Number, class Wide>
[[gnu::always_inline]] inline Number narrow(Wide wide) {
  if constexpr (ShortFloat<Number>) {
    return Number::round(wide);
  } else {
    return wide;
  }
}

}  // namespace weft::datatype
