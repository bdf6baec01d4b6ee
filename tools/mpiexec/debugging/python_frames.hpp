#pragma once

#include "base/descriptor.hpp"
#include "status/stacks.hpp"

namespace weft::tools {

// Has a crashed Python write its traceback to the socket, and puts its lines in the place of the interpreter's frames.
void add_python_frames(Stack& stack, const Descriptor& socket);

}  // namespace weft::tools
