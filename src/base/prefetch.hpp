// Asking for a cache line before it is written.
#pragma once

namespace weft {

inline void prefetch_for_write(const void* address) {
#if defined(__x86_64__)
  // The builtin gives a plain prefetch unless the target is named. Processors without this instruction ignore it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace weft
