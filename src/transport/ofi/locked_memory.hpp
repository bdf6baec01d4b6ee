// The limit on locked memory, against which the kernel counts all that a card pins.
#pragma once

#include <cstdint>

namespace weft::transport::ofi {

// In bytes. INT64_MAX if there is none, or if this process is exempt.
std::int64_t locked_memory_limit();

}  // namespace weft::transport::ofi
