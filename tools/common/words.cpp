#include "common/words.hpp"

#include <cctype>
#include <charconv>

namespace weft::tools {

Words split(std::string_view list, char separator) {
  Words parts;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(separator, start), list.size());
    if (end > start) parts.emplace_back(list.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

Words split_command(std::string_view command) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    const bool is_blank = !quote && std::isspace(static_cast<unsigned char>(letter));
    if (!in_word && !is_blank) words.emplace_back();
    in_word = !is_blank;
    if (letter == '\\' && quote != '\'' && at + 1 < command.size())
      words.back() += command[++at];
    else if (quote ? letter == quote : letter == '"' || letter == '\'')
      quote = quote ? 0 : letter;
    else if (!is_blank)
      words.back() += letter;
  }
  if (quote) stop(exit_status::usage, "a quote is not closed in: {}", command);
  return words;
}

std::string quoted(std::string_view word) {
  std::string result = "'";
  for (const char letter : word) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string lower_case(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<int> parse_integer(std::string_view digits) {
  int value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

int parse_count(std::string_view digits, std::string_view what) {
  const int count = parse_integer(digits).value_or(0);
  if (count < 1) stop(exit_status::usage, "{} needs a whole number above 0, not \"{}\"", what, digits);
  return count;
}

std::vector<char*> c_array(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace weft::tools
