// Numbers that nobody else can guess or happens to have.
#pragma once

#include <unistd.h>

#include <cstdint>

#include "base/error.hpp"

namespace weft {

inline std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0) fail_with_errno("get random bytes");
  return number;
}

}  // namespace weft
