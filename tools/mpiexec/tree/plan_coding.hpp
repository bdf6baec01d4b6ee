// A plan as the fields of a message.
#pragma once

#include "mpiexec/plan.hpp"

namespace weft::tools {

Words encode_plan(Plan plan);
Plan decode_plan(const Words& fields);

}  // namespace weft::tools
