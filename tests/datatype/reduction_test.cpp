#include "datatype/reduction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "datatype/elements.hpp"

namespace weft::datatype {
namespace {

using Bytes = std::vector<std::byte>;
using Engine = std::mt19937_64;

template <class Number>
constexpr bool is_integer = std::is_integral_v<Number> || std::is_same_v<Number, __int128_t>;

// Ties, zeros of both signs, infinities, NaNs that differ, and arbitrary bits.
template <class Number>
Number random_number(Engine& engine) {
  const std::array<std::uint64_t, 2> noise{engine(), engine()};
  const auto kind = engine() % 8;
  // Not every bit pattern is a long double.
  if (kind < 3 && !std::is_same_v<Number, long double>) {
    Number number;
    std::memcpy(&number, noise.data(), sizeof number);
    return number;
  }
  if constexpr (is_integer<Number>) {
    return static_cast<Number>(noise[0] % 5) - 2;
  } else {
    const auto nan = std::bit_cast<float>(static_cast<std::uint32_t>(noise[1]) | 0x7f800001);
    const std::array special{0.0F, -0.0F, 1.0F, -1.0F, INFINITY, -INFINITY, nan, nan};
    const float value = kind < 6 ? special[noise[0] % special.size()] : static_cast<float>(noise[0] % 999) / 7 - 70;
    return narrow<Number>(value);
  }
}

template <class Number>
bool is_nan(Number number) {
  return !(widen(number) == widen(number));  // NOLINT(misc-redundant-expression)
}

// A model says what an element is, what each reduction makes of two, and which results count as equal.
template <class Number>
struct Scalar {
  using Element = Number;
  static Element random(Engine& engine) { return random_number<Number>(engine); }
  static bool same(Element one, Element other) { return widen(one) == widen(other) || (is_nan(one) && is_nan(other)); }

  static std::optional<Element> apply(Reduction reduction, Element left, Element right) {
    if (reduction == Reduction::max) return widen(left) > widen(right) ? left : right;
    if (reduction == Reduction::min) return widen(left) < widen(right) ? left : right;
    if constexpr (is_integer<Number>) {
      switch (reduction) {
        case Reduction::sum: return static_cast<Number>(static_cast<__uint128_t>(left) + right);
        case Reduction::prod: return static_cast<Number>(static_cast<__uint128_t>(left) * right);
        case Reduction::land: return left && right;
        case Reduction::lor: return left || right;
        case Reduction::lxor: return !left != !right;
        case Reduction::band: return left & right;
        case Reduction::bor: return left | right;
        case Reduction::bxor: return left ^ right;
        default: break;
      }
    } else {
      if (reduction == Reduction::sum) return narrow<Number>(widen(left) + widen(right));
      if (reduction == Reduction::prod) return narrow<Number>(widen(left) * widen(right));
    }
    return std::nullopt;
  }
};

template <class Real>
struct ComplexOf {
  using Element = Complex<Real>;
  static Element random(Engine& engine) { return {random_number<Real>(engine), random_number<Real>(engine)}; }
  static bool same(Element one, Element other) {
    return Scalar<Real>::same(one.real, other.real) && Scalar<Real>::same(one.imaginary, other.imaginary);
  }

  static std::optional<Element> apply(Reduction reduction, Element left, Element right) {
    const auto a = widen(left.real), b = widen(left.imaginary), c = widen(right.real), d = widen(right.imaginary);
    if (reduction == Reduction::sum) return Element{narrow<Real>(a + c), narrow<Real>(b + d)};
    if (reduction == Reduction::prod) return Element{narrow<Real>(a * c - b * d), narrow<Real>(a * d + b * c)};
    return std::nullopt;
  }
};

template <class Value, class Index = std::int32_t>
struct PairOf {
  using Element = Located<Value, Index>;
  static Element random(Engine& engine) { return {random_number<Value>(engine), random_number<Index>(engine)}; }
  static bool same(Element one, Element other) {
    return Scalar<Value>::same(one.value, other.value) && Scalar<Index>::same(one.index, other.index);
  }

  static std::optional<Element> apply(Reduction reduction, Element left, Element right) {
    if (reduction != Reduction::minloc && reduction != Reduction::maxloc) return std::nullopt;
    if (left.value < right.value) return reduction == Reduction::minloc ? left : right;
    if (left.value > right.value) return reduction == Reduction::maxloc ? left : right;
    return left.index < right.index ? left : right;
  }
};

// The elements start at an odd address, and have a guard on each side.
constexpr std::size_t guard = 67;
constexpr std::size_t most_elements = 523;

// Every instruction set must give the bits of `expected` for any count, in place or not, and write nothing else.
void check_arrays(Reduction reduction, Representation representation, std::size_t size, const Bytes& left,
                  const Bytes& right, const Bytes& expected) {
  const Bytes unrelated(left.size(), std::byte{0xa5});
  for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
    const ReductionKernel kernel = find_kernel(reduction, representation, static_cast<InstructionSet>(set));
    for (const std::size_t count : std::array<std::size_t, 9>{0, 1, 2, 7, 15, 31, 64, 127, most_elements}) {
      for (const Bytes* before : {&left, &right, &unrelated}) {
        Bytes out = *before;
        kernel(&(before == &left ? out : left)[guard], &(before == &right ? out : right)[guard], &out[guard], count);
        Bytes wanted = *before;
        std::copy_n(&expected[guard], count * size, &wanted[guard]);
        ASSERT_EQ(std::memcmp(out.data(), wanted.data(), out.size()), 0) << count << " elements, set " << set;
      }
    }
  }
}

template <class Model>
void check(Representation representation) {
  using Memory = Packed<typename Model::Element>;
  Engine engine(static_cast<unsigned>(representation));
  const std::size_t end = guard + most_elements * Memory::size;
  Bytes left(end + guard), right(end + guard), expected(end + guard);
  for (std::size_t at = guard; at < end; at += Memory::size) {
    Memory::store(&left[at], Model::random(engine));
    Memory::store(&right[at], Model::random(engine));
  }

  for (int number = 0; number <= static_cast<int>(Reduction::maxloc); ++number) {
    SCOPED_TRACE(testing::Message() << "representation " << static_cast<int>(representation) << " op " << number);
    const auto reduction = static_cast<Reduction>(number);
    const ReductionKernel kernel = find_kernel(reduction, representation, InstructionSet::baseline);
    ASSERT_EQ(kernel != nullptr, Model::apply(reduction, {}, {}).has_value());
    if (kernel == nullptr) continue;
    for (std::size_t at = guard; at < end; at += Memory::size) {
      kernel(&left[at], &right[at], &expected[at], 1);
      const auto modelled = Model::apply(reduction, Memory::load(&left[at]), Memory::load(&right[at]));
      ASSERT_TRUE(Model::same(Memory::load(&expected[at]), *modelled)) << "at byte " << at - guard;
    }
    check_arrays(reduction, representation, Memory::size, left, right, expected);
  }
}

template <class Integer>
struct FortranLogical : Scalar<Integer> {
  static std::optional<Integer> apply(Reduction reduction, Integer left, Integer right) {
    if (reduction != Reduction::land && reduction != Reduction::lor && reduction != Reduction::lxor)
      return std::nullopt;
    return Scalar<Integer>::apply(reduction, left == -2 ? 0 : left, right == -2 ? 0 : right);
  }
};

TEST(Reduction, FortranLogicals) {
  check<FortranLogical<std::int8_t>>(Representation::logical8);
  check<FortranLogical<std::int16_t>>(Representation::logical16);
  check<FortranLogical<std::int32_t>>(Representation::logical32);
  check<FortranLogical<std::int64_t>>(Representation::logical64);
  check<FortranLogical<__int128_t>>(Representation::logical128);
}

TEST(Reduction, Integers) {
  check<Scalar<std::int8_t>>(Representation::int8);
  check<Scalar<std::int16_t>>(Representation::int16);
  check<Scalar<std::int32_t>>(Representation::int32);
  check<Scalar<std::int64_t>>(Representation::int64);
  check<Scalar<__int128_t>>(Representation::int128);
  check<Scalar<std::uint8_t>>(Representation::uint8);
  check<Scalar<std::uint16_t>>(Representation::uint16);
  check<Scalar<std::uint32_t>>(Representation::uint32);
  check<Scalar<std::uint64_t>>(Representation::uint64);
}

TEST(Reduction, Reals) {
  check<Scalar<Float16>>(Representation::float16);
  check<Scalar<BFloat16>>(Representation::bfloat16);
  check<Scalar<float>>(Representation::float32);
  check<Scalar<double>>(Representation::float64);
  check<Scalar<long double>>(Representation::long_double);
  check<Scalar<Float128>>(Representation::float128);
}

TEST(Reduction, ComplexNumbers) {
  check<ComplexOf<Float16>>(Representation::complex_float16);
  check<ComplexOf<float>>(Representation::complex_float32);
  check<ComplexOf<double>>(Representation::complex_float64);
  check<ComplexOf<long double>>(Representation::complex_long_double);
  check<ComplexOf<Float128>>(Representation::complex_float128);
}

TEST(Reduction, Pairs) {
  check<PairOf<std::int16_t>>(Representation::pair_int16_int32);
  check<PairOf<std::int32_t>>(Representation::pair_int32_int32);
  check<PairOf<std::int64_t>>(Representation::pair_int64_int32);
  check<PairOf<float>>(Representation::pair_float32_int32);
  check<PairOf<double>>(Representation::pair_float64_int32);
  check<PairOf<long double>>(Representation::pair_long_double_int32);
  check<PairOf<float, float>>(Representation::pair_float32_float32);
  check<PairOf<double, double>>(Representation::pair_float64_float64);
}

TEST(Reduction, ALongDoublesPaddingDoesNotReachTheResult) {
  Bytes clean(sizeof(long double)), dirty(sizeof(long double), std::byte{0xff});
  Packed<long double>::store(clean.data(), 1.5L);
  std::copy_n(clean.begin(), Packed<long double>::used, dirty.begin());
  for (const Reduction reduction : {Reduction::max, Reduction::min, Reduction::sum, Reduction::prod}) {
    Bytes from_clean = clean, from_dirty = dirty;
    const ReductionKernel kernel = find_kernel(reduction, Representation::long_double);
    kernel(clean.data(), from_clean.data(), from_clean.data(), 1);
    kernel(dirty.data(), from_dirty.data(), from_dirty.data(), 1);
    EXPECT_EQ(from_clean, from_dirty);
  }
}

}  // namespace
}  // namespace weft::datatype
