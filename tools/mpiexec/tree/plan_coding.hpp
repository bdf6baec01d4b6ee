// A plan as the fields of a message.
#pragma once

#include "mpiexec/plan.hpp"
#include "mpiexec/tree/link.hpp"

namespace weft::tools {

Words encode_plan(Plan plan);
Plan decode_plan(const Message& message);

}  // namespace weft::tools
