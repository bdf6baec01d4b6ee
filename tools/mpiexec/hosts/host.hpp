#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weft::tools {

// A host that a job may use.
struct Host {
  std::string name;
  std::optional<int> slots;
};

using Hosts = std::vector<Host>;

}  // namespace weft::tools
