#include "datatype/short_floats.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace weft::datatype {
namespace {

// Checks every value of the format against its definition, and the rounding on both sides of every midpoint.
template <class Short>
void check_format(int fraction_bits, int bias) {
  const int infinity = 0x7fff >> fraction_bits << fraction_bits;
  const auto value_of = [=](int bits) {
    const int exponent = bits >> fraction_bits;
    const int significand = bits % (1 << fraction_bits) + (exponent != 0 ? 1 << fraction_bits : 0);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  };
  const auto widen = [](int bits) { return Short{static_cast<std::uint16_t>(bits)}.widen(); };

  for (int bits = 0; bits < infinity; ++bits) {
    const auto value = static_cast<float>(value_of(bits));
    const auto midpoint = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    ASSERT_EQ(widen(bits), value);
    ASSERT_EQ(Short::round(widen(bits | 0x8000)).bits, bits | 0x8000);
    ASSERT_EQ(Short::round(std::nextafter(midpoint, 0.0F)).bits, bits);
    ASSERT_EQ(Short::round(midpoint).bits, bits + bits % 2);
    ASSERT_EQ(Short::round(std::nextafter(midpoint, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(widen(infinity), INFINITY);
  EXPECT_EQ(Short::round(INFINITY).bits, infinity);
  EXPECT_EQ(Short::round(std::nextafter(INFINITY, 0.0F)).bits, infinity);
  for (int bits = infinity + 1; bits <= 0x7fff; ++bits) ASSERT_TRUE(std::isnan(Short::round(widen(bits)).widen()));
}

TEST(ShortFloats, Float16RoundsToNearestEven) { check_format<Float16>(10, 15); }
TEST(ShortFloats, BFloat16RoundsToNearestEven) { check_format<BFloat16>(7, 127); }

}  // namespace
}  // namespace weft::datatype
