#include "common/paths.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/error.hpp"

namespace weft::tools {

std::string installation_prefix() {
  char resolved[PATH_MAX];
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (!realpath("/proc/self/exe", resolved) && !realpath(started_as, resolved))
    fail_with_errno("find where Weft is installed");
  const std::string program = resolved;
  return program.substr(0, program.rfind('/', program.rfind('/') - 1));
}

std::string current_folder() {
  char current[PATH_MAX];
  if (!getcwd(current, sizeof current)) fail_with_errno("find the working directory");
  return current;
}

std::string absolute_path(const std::string& path, const std::string& folder) {
  if (path.starts_with('/')) return path;
  return (folder.empty() ? current_folder() : folder) + "/" + path;
}

}  // namespace weft::tools
