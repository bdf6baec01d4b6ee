// Each predefined reduction on one pair of elements. Every bit of a result is fixed by the operands, so it does not
// matter which instructions the compiler picks.
#pragma once

#include "datatype/elements.hpp"
#include "datatype/fortran_logical.hpp"

namespace weft::datatype::operations {

// Given two NaNs a processor returns the first, and the compiler is free to swap the operands of a sum or product.
// With this as the right operand, the left NaN wins either way.
template <class Real>
[[gnu::always_inline]] inline Real unless_left_is_nan(Real left, Real right) {
  return left != left ? Real{0} : right;  // NOLINT(misc-redundant-expression)
}

template <class Real>
[[gnu::always_inline]] inline Real add(Real left, Real right) {
  return left + unless_left_is_nan(left, right);
}

template <class Real>
[[gnu::always_inline]] inline Real multiply(Real left, Real right) {
  return left * unless_left_is_nan(left, right);
}

struct Sum {
  template <class Real>
  [[gnu::always_inline]] static Real apply(Real left, Real right) {
    return narrow<Real>(add(widen(left), widen(right)));
  }
  template <class Real>
  [[gnu::always_inline]] static Complex<Real> apply(Complex<Real> left, Complex<Real> right) {
    return {apply(left.real, right.real), apply(left.imaginary, right.imaginary)};
  }
};

struct Product {
  template <class Real>
  [[gnu::always_inline]] static Real apply(Real left, Real right) {
    return narrow<Real>(multiply(widen(left), widen(right)));
  }
  // The plain formula, as in Fortran: it does not recover infinities from NaNs as C's Annex G does.
  template <class Real>
  [[gnu::always_inline]] static Complex<Real> apply(Complex<Real> left, Complex<Real> right) {
    const auto a = widen(left.real), b = widen(left.imaginary), c = widen(right.real), d = widen(right.imaginary);
    return {narrow<Real>(multiply(a, c) - multiply(b, d)), narrow<Real>(add(multiply(a, d), multiply(b, c)))};
  }
};

// Where neither is beyond the other (zeros of both signs, or a NaN), these give the right operand.
struct Max {
  template <class Number>
  [[gnu::always_inline]] static Number apply(Number left, Number right) {
    return widen(left) > widen(right) ? left : right;
  }
};

struct Min {
  template <class Number>
  [[gnu::always_inline]] static Number apply(Number left, Number right) {
    return widen(left) < widen(right) ? left : right;
  }
};

// Where neither value is beyond the other, the pair with the lower index wins.
template <bool maximum>
struct ExtremeLocation {
  template <class Pair>
  [[gnu::always_inline]] static Pair apply(Pair left, Pair right) {
    const bool above = left.value > right.value;
    const bool below = left.value < right.value;
    const bool left_wins = (maximum ? above : below) | (!(maximum ? below : above) & (left.index < right.index));
    return {left_wins ? left.value : right.value, left_wins ? left.index : right.index};
  }
};

// The rest take unsigned integers, which wrap, and whose bits serve for signed ones too.
struct WrappingSum {
  template <class Unsigned>
  [[gnu::always_inline]] static Unsigned apply(Unsigned left, Unsigned right) {
    return left + right;
  }
};

struct WrappingProduct {
  template <class Unsigned>
  [[gnu::always_inline]] static Unsigned apply(Unsigned left, Unsigned right) {
    return 1U * left * right;  // a short type would otherwise be promoted to a signed int
  }
};

template <class Combine>
struct Bitwise {
  template <class Unsigned>
  [[gnu::always_inline]] static Unsigned apply(Unsigned left, Unsigned right) {
    return Combine{}(left, right);
  }
};

template <class Combine>
struct Logical {
  template <class Unsigned>
  [[gnu::always_inline]] static Unsigned apply(Unsigned left, Unsigned right) {
    return Combine{}(static_cast<Unsigned>(left != 0), static_cast<Unsigned>(right != 0));
  }
};

template <class Combine>
struct FortranLogical {
  template <class Unsigned>
  [[gnu::always_inline]] static Unsigned apply(Unsigned left, Unsigned right) {
    return Combine{}(static_cast<Unsigned>(is_true_in_fortran(left)), static_cast<Unsigned>(is_true_in_fortran(right)));
  }
};

}  // namespace weft::datatype::operations
