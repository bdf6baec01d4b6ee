// Container runtimes, which stand between a launcher and its program and hide Weft's files from it.
#pragma once

#include "common/environment.hpp"

namespace weft::tools {

bool is_container_runtime(std::string_view command);

// If the command is Apptainer, Singularity or one of their images, has it show Weft's tree in the container and pass on
// the loader's variables, which it would drop.
void reach_into_container(std::string_view command, Environment& environment);

}  // namespace weft::tools
