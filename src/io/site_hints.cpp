#include "io/site_hints.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "bootstrap/environment.hpp"

namespace weft::io {
namespace {

// Keys and values have no spaces, and only lower case.
void set_as_typed(Hints& hints, std::string key, std::string value) {
  for (std::string* word : {&key, &value}) {
    std::erase_if(*word, [](unsigned char letter) { return std::isspace(letter); });
    std::ranges::transform(*word, word->begin(), [](unsigned char letter) { return std::tolower(letter); });
  }
  hints.set(key, value);
}

}  // namespace

Hints default_hints() {
  Hints hints;
  const std::string path = bootstrap::variable("ROMIO_HINTS");
  if (path.empty()) return hints;
  std::ifstream file(path);
  if (!file) fail(ErrorClass::info, "cannot read {}, which ROMIO_HINTS names: {}", path, std::strerror(errno));
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    std::istringstream words(line.substr(0, line.find('#')));
    std::string key, value, more;
    if (!(words >> key)) continue;
    if (!(words >> value) || words >> more)
      fail(ErrorClass::info, "line {} of {}, which ROMIO_HINTS names, must be a key and a value", number, path);
    set_as_typed(hints, key, value);
  }
  return hints;
}

Hints with_overrides(Hints hints, std::string_view path) {
  std::istringstream entries(bootstrap::variable("MPICH_MPIIO_HINTS"));
  for (std::string entry, pattern; std::getline(entries >> std::ws, entry, ',');) {
    std::istringstream fields(entry);
    if (!std::getline(fields, pattern, ':') || fnmatch(pattern.c_str(), std::string(path).c_str(), 0) != 0) continue;
    std::vector<std::pair<std::string, std::string>> pairs;
    for (std::string field; std::getline(fields, field, ':');) {
      // The value of cb_config_list has a colon of its own.
      if (const std::size_t equals = field.find('='); equals != std::string::npos)
        pairs.emplace_back(field.substr(0, equals), field.substr(equals + 1));
      else if (!pairs.empty())
        pairs.back().second += ":" + field;
    }
    for (const auto& [key, value] : pairs) set_as_typed(hints, key, value);
  }
  return hints;
}

}  // namespace weft::io
