// Bytes as hexadecimal digits, which pass through any launcher unharmed.
#pragma once

#include <charconv>
#include <string>

#include "base/error.hpp"

namespace weft {

inline std::string to_hex(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += text("{:02x}", byte);
  return digits;
}

inline std::string from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i)
    std::from_chars(digits.data() + 2 * i, digits.data() + 2 * i + 2, reinterpret_cast<unsigned char&>(bytes[i]), 16);
  return bytes;
}

}  // namespace weft
