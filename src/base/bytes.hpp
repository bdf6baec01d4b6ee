// Copying bytes where there are likely to be so few that a call to memcpy would take most of the time.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

namespace weft {

// For `length` between `width` and twice that.
template <std::size_t width>
[[gnu::always_inline]] inline void move_both_ends(std::byte* to, const std::byte* from, std::size_t length) {
  std::array<std::byte, width> first, last;
  std::memcpy(&first, from, width);
  std::memcpy(&last, from + length - width, width);
  std::memcpy(to, &first, width);
  std::memcpy(to + length - width, &last, width);
}

// As memmove, but the pointers may be null if there are no bytes.
[[gnu::always_inline]] inline void move_bytes(std::byte* to, const std::byte* from, std::size_t length) {
  if (length >= 8 && length <= 16) return move_both_ends<8>(to, from, length);
  if (length >= 4 && length < 8) return move_both_ends<4>(to, from, length);
  if (length > 0) std::memmove(to, from, length);
}

}  // namespace weft
