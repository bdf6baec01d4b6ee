// Files without names, through which Weft's processes hand each other data.
#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace weft::tools {

Descriptor make_memory_file(const char* name, std::string_view contents = {});
void overwrite(const Descriptor& file, std::string_view contents);
// Both are empty if the file cannot be read.
std::string contents_of(const std::string& path);
std::string contents_of(const Descriptor& file);

}  // namespace weft::tools
