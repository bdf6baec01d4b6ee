// The two 16-bit floating-point formats. Arithmetic is done in float and rounded back, which for one sum or product
// gives the correctly rounded result. The conversions have no branches that a vectoriser cannot turn into selects.
#pragma once

#include <bit>
#include <cstdint>

namespace weft::datatype {

// IEEE 754 binary16.
struct Float16 {
  std::uint16_t bits;

  [[gnu::always_inline]] float widen() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    const auto subnormal = std::bit_cast<float>(magnitude + smallest_normal) - std::bit_cast<float>(smallest_normal);
    const std::uint32_t normal = magnitude + (magnitude >= 0x7c00U << 13 ? 2 * bias_change : bias_change);
    return std::bit_cast<float>(sign | (magnitude < 1U << 23 ? std::bit_cast<std::uint32_t>(subnormal) : normal));
  }

  [[gnu::always_inline]] static Float16 round(float value) {
    constexpr std::uint32_t too_large = std::bit_cast<std::uint32_t>(65536.0F);
    constexpr std::uint32_t infinity = 0x7f800000;
    const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000;
    const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7fffffff;
    // Floats just above a half are as far apart as this format's subnormals, so adding a half does their rounding.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    const std::uint32_t normal = (magnitude - bias_change + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const std::uint32_t finite = magnitude < smallest_normal ? subnormal : normal;
    const std::uint32_t not_finite = magnitude > infinity ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
    return {static_cast<std::uint16_t>(sign | (magnitude < too_large ? finite : not_finite))};
  }

  // As a float's bits.
  static constexpr std::uint32_t bias_change = (127 - 15) << 23;
  static constexpr std::uint32_t smallest_normal = bias_change + (1 << 23);
};

// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  [[gnu::always_inline]] float widen() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  [[gnu::always_inline]] static BFloat16 round(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = value != value ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1);
    return {static_cast<std::uint16_t>(rounded >> 16)};
  }
};

}  // namespace weft::datatype
