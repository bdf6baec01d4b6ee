// Runs a program: copies a range of its bytes to or from packed memory.
#pragma once

#include <cstdint>

#include "datatype/program.hpp"

namespace weft::datatype {

// An integer, because the base may be null and the blocks may lie in unrelated objects.
using Address = std::uintptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

enum class Direction { pack, unpack };

// Copies packed bytes [position, position + length) of an array of the program's elements, `extent` bytes apart.
template <Direction direction>
void transfer(const Program& program, Address base, Offset extent, std::int64_t position, std::int64_t length,
              Address packed);

}  // namespace weft::datatype
