#pragma once

#include <optional>
#include <string>

#include "common/failure.hpp"

namespace weft::tools {

// The DT_NEEDED entries of a 64-bit ELF file; none for other ELF files; nothing if the file is not ELF.
std::optional<Words> needed_libraries(const std::string& path);

}  // namespace weft::tools
