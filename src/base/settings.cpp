#include "base/settings.hpp"

#include <strings.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "base/wording.hpp"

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

int Setting::number() const {
  const std::string value = text();
  int number = 0;
  if (std::from_chars(value.data(), value.data() + value.size(), number).ptr != value.data() + value.size() ||
      number < 1)
    fail(ErrorClass::other, "{} is \"{}\" but must be a whole number above 0", name, value);
  return number;
}

std::string Setting::choice() const {
  const std::string value = text();
  std::istringstream words{std::string(choices)};
  for (std::string word; words >> word;) {
    if (word.ends_with(',')) word.pop_back();
    if (word != "or" && strcasecmp(value.c_str(), word.c_str()) == 0) return word;
  }
  fail(ErrorClass::other, "{} is \"{}\" but must be {}", name, value, choices);
}

void Setting::check() const {
  if (is_switch()) enabled();
  if (is_number()) number();
  if (!choices.empty()) choice();
}

std::vector<std::string> mistyped_names() {
  std::vector<std::string> names, sentences;
  for (const Setting* setting : all) names.emplace_back(setting->name);
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view variable = *entry, name = variable.substr(0, variable.find('='));
    if (!name.starts_with("WEFT_")) continue;
    if (const std::string meant = nearest(name, names); meant != name)
      sentences.push_back(weft::text("{} is not a setting; the nearest is {}", printable(std::string(name)), meant));
  }
  return sentences;
}

}  // namespace weft::settings
