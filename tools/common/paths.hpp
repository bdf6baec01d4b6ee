#pragma once

#include <string>

namespace weft::tools {

// The folder that holds bin/, lib/ and include/, wherever it has been moved to.
std::string installation_prefix();

std::string current_folder();

// `path` as seen from the absolute `folder`, by default the working directory.
std::string absolute_path(const std::string& path, const std::string& folder = "");

}  // namespace weft::tools
