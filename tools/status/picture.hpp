// Who waits for whom, in a few lines however many ranks there are.
#pragma once

#include "diagnosis/standing.hpp"

namespace weft::tools {

// Of the ranks that are waiting, which must be in order. Each line is indented.
std::string draw_picture(const std::vector<diagnosis::Standing>& ranks);

}  // namespace weft::tools
