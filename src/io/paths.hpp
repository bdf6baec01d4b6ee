#pragma once

#include <string>

namespace weft::io {

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1) + "."; }

}  // namespace weft::io
