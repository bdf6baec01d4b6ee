// `weft status`
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

void show_status(const Words& flags);

}  // namespace weft::tools
