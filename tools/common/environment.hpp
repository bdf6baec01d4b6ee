#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/failure.hpp"

namespace weft::tools {

// The environment variables of a program that is about to start.
class Environment {
 public:
  Environment() = default;
  explicit Environment(Words entries) : entries_(std::move(entries)) {}
  static Environment inherited();

  std::optional<std::string> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);
  // Takes over all of the other's variables.
  void update(const Environment& other);
  // Puts `item` first in a colon-separated list, unless it is in the list already.
  void prepend(std::string_view name, const std::string& item);

  // As NAME=VALUE.
  const Words& entries() const { return entries_; }

 private:
  Words entries_;
};

}  // namespace weft::tools
