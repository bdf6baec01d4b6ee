// Small operations on the text of command lines.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/wording.hpp"
#include "common/failure.hpp"

namespace weft::tools {

// The parts between separators, without the empty ones.
Words split(std::string_view list, char separator);
// Splits at blanks as a shell does, heeding quotes and backslashes but expanding nothing.
Words split_command(std::string_view command);
// Makes a shell read `word` as it is.
std::string quoted(std::string_view word);
std::string lower_case(std::string word);
std::string_view base_name(std::string_view path);
std::optional<int> parse_integer(std::string_view digits);
// Stops, naming `what`, unless `digits` is a whole number above zero.
int parse_count(std::string_view digits, std::string_view what);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

// The null-terminated array that exec takes. It points into `words`.
std::vector<char*> c_array(const Words& words);

}  // namespace weft::tools
