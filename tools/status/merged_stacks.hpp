// Many ranks' stacks in a few lines. Each line is indented.
#pragma once

#include "status/stacks.hpp"

namespace weft::tools {

// Each different stack once, from its innermost call.
std::string draw_crashes(std::vector<Stack> stacks);

// A tree from the outermost call, which branches where the ranks part.
std::string draw_stack_tree(std::vector<Stack> stacks);

}  // namespace weft::tools
