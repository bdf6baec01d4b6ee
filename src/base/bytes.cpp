#include "base/bytes.hpp"

#include <atomic>

namespace weft {

void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t length) {
  constexpr std::size_t piece = 64;
  std::size_t done = 0;
  if (stalls_string_copy(to, from) && (to < from || to >= from + length)) {
    for (; done + piece <= length; done += piece) {
      std::memcpy(to + done, from + done, piece);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // or the compiler makes the loop one call again
    }
  }
  std::memmove(to + done, from + done, length - done);
}

}  // namespace weft
