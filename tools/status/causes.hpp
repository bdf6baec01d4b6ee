// What the ranks' standings say when they are put side by side.
#pragma once

#include "common/failure.hpp"
#include "diagnosis/standing.hpp"

namespace weft::tools {

// A few sentences: near misses, mismatched collectives, waits for a rank that has finalized, and a circle.
Words find_causes(const std::vector<diagnosis::Standing>& ranks);

}  // namespace weft::tools
