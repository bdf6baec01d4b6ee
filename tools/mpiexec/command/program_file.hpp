// The file of -configfile and --app: the parts of a command line, one to a line.
#pragma once

#include <functional>

#include "common/failure.hpp"

namespace weft::tools {

// Gives `take` the words of each line that has any. Quotes, comments and a final backslash work as in a shell.
void read_program_file(const std::string& path, const std::function<void(const Words&)>& take);

}  // namespace weft::tools
