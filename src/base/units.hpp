#pragma once

#include <cstdint>

namespace weft {

inline constexpr std::int64_t KiB = 1024, MiB = 1024 * KiB;

}  // namespace weft
