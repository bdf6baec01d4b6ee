#include "base/settings.hpp"

#include <strings.h>

#include <cstdlib>

#include "base/error.hpp"

namespace weft::settings {

std::string Setting::text() const {
  const char* value = std::getenv(name);
  return std::string(value && *value ? value : default_value);
}

bool Setting::enabled() const {
  const std::string value = text();
  for (const char* word : {"on", "yes", "true", "1"})
    if (strcasecmp(value.c_str(), word) == 0) return true;
  for (const char* word : {"off", "no", "false", "0"})
    if (strcasecmp(value.c_str(), word) == 0) return false;
  fail(ErrorClass::other, "{} is \"{}\" but must be on or off", name, value);
}

}  // namespace weft::settings
