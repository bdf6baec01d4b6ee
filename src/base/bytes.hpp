// Copying bytes, for the cases in which memcpy is slow: very few of them, and very many at an unlucky distance.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft {

// On AMD's Zen 3 and 4, the string instruction that memcpy and the kernel use takes 15 times as long if the destination
// lies just after the source within their pages. A buffer from malloc and an aligned one lie just so.
inline bool stalls_string_copy(const void* to, const void* from) {
  return (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from) - 1) % 4096 < 31;
}

void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t length);

// As memmove, but the pointers may be null if there are no bytes.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t length) {
  if (length >= 2048)
    copy_many_bytes(to, from, length);
  else if (length > 0)
    std::memmove(to, from, length);
}

// For `length` between `width` and twice that.
template <std::size_t width>
[[gnu::always_inline]] inline void move_both_ends(std::byte* to, const std::byte* from, std::size_t length) {
  std::array<std::byte, width> first, last;
  std::memcpy(&first, from, width);
  std::memcpy(&last, from + length - width, width);
  std::memcpy(to, &first, width);
  std::memcpy(to + length - width, &last, width);
}

// The same, where there are likely to be so few that a call would take most of the time.
[[gnu::always_inline]] inline void move_bytes(std::byte* to, const std::byte* from, std::size_t length) {
  if (length >= 8 && length <= 16) return move_both_ends<8>(to, from, length);
  if (length >= 4 && length < 8) return move_both_ends<4>(to, from, length);
  copy_bytes(to, from, length);
}

}  // namespace weft
