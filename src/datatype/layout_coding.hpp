// A layout as numbers, for another process.
#pragma once

#include <span>
#include <vector>

#include "datatype/layout.hpp"

namespace weft::datatype {

// The result is as large as the layout's program, whatever the counts.
std::vector<std::int64_t> encode(const Layout& layout);
Program decode(std::span<const std::int64_t> numbers);

}  // namespace weft::datatype
