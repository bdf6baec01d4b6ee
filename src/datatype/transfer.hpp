// Runs a program: copies a range of its bytes to or from packed memory.
#pragma once

#include <cstdint>

#include "datatype/program.hpp"

namespace weft::datatype {

// An integer, because the base may be null and the blocks may lie in unrelated objects.
using Address = std::uintptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

enum class Direction { pack, unpack };

// Copies the step's packed bytes [position, position + length), of which there is at least one.
template <Direction direction>
void transfer(const Step& step, Address base, std::int64_t position, std::int64_t length, Address packed);

}  // namespace weft::datatype
