#include "common/environment.hpp"

#include <unistd.h>

#include "common/words.hpp"

namespace weft::tools {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

}  // namespace

Environment Environment::inherited() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) environment.entries_.emplace_back(*entry);
  return environment;
}

std::optional<std::string> Environment::get(std::string_view name) const {
  for (const std::string& entry : entries_)
    if (defines(entry, name)) return entry.substr(name.size() + 1);
  return std::nullopt;
}

void Environment::set(std::string_view name, std::string_view value) {
  unset(name);
  entries_.push_back(text("{}={}", name, value));
}

void Environment::unset(std::string_view name) {
  std::erase_if(entries_, [&](const std::string& entry) { return defines(entry, name); });
}

void Environment::update(const Environment& other) {
  for (const std::string& entry : other.entries_) {
    unset(entry.substr(0, entry.find('=')));
    entries_.push_back(entry);
  }
}

void Environment::prepend(std::string_view name, const std::string& item) {
  const std::string list = get(name).value_or("");
  const Words items = split(list, ':');
  if (std::find(items.begin(), items.end(), item) == items.end()) set(name, list.empty() ? item : item + ":" + list);
}

}  // namespace weft::tools
