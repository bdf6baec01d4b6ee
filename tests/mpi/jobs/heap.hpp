#pragma once

#include <malloc.h>

namespace weft::test {

// What malloc has handed out. Zero before glibc 2.33, and under a sanitizer.
inline long heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 use = mallinfo2();
  return static_cast<long>(use.uordblks + use.hblkhd);
#else
  return 0;
#endif
}

}  // namespace weft::test
