// A compiler wrapper adds Weft's include and link flags to a compiler's command line.
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

enum class Language { c, cxx, fortran, fortran77 };
enum class Abi { mpich, standard };

int run_wrapper(Language language, Abi abi, const Words& arguments);

}  // namespace weft::tools
