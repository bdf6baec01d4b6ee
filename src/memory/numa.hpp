#pragma once

#include <cstddef>

namespace weft::memory {

// Whether the page at this address lies on another NUMA node than the one that the calling thread runs on. On a machine
// with one node it makes no system call.
bool is_far(const std::byte* page);

}  // namespace weft::memory
