#include "mpiexec/command/values.hpp"

#include <cctype>

#include "common/words.hpp"

namespace weft::tools {
namespace {

constexpr int highest_number = 1 << 16;
constexpr size_t most_numbers = 1 << 20;

std::string letters_of(std::string_view word) {
  std::string letters = lower_case(std::string(word));
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return letters;
}

bool differ_by_one_slip(std::string_view first, std::string_view second) {
  while (!first.empty() && second.starts_with(first.front())) {
    first.remove_prefix(1);
    second.remove_prefix(1);
  }
  while (!first.empty() && second.ends_with(first.back())) {
    first.remove_suffix(1);
    second.remove_suffix(1);
  }
  const bool is_swap = first.size() == 2 && second.size() == 2 && first[0] == second[1] && first[1] == second[0];
  return is_swap || (first.size() <= 1 && second.size() <= 1);
}

void check_list_size(std::string_view flag, size_t size) {
  if (size == 0) stop(exit_status::usage, "{} has an empty list", flag);
  if (size > most_numbers) stop(exit_status::usage, "{} lists more than the limit of {} numbers", flag, most_numbers);
}

}  // namespace

std::optional<std::string> near_typo(std::string_view word, const Words& candidates) {
  // Every short word is one slip from several others.
  constexpr size_t fewest_letters = 4;
  const std::string letters = letters_of(word);
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    const std::string other = letters_of(candidate);
    if (letters.size() > 1 && letters == other) return candidate;
    if (!found && std::max(letters.size(), other.size()) >= fewest_letters && differ_by_one_slip(letters, other))
      found = candidate;
  }
  return found;
}

std::string parse_choice(std::string_view flag, const std::string& word, const Words& choices) {
  std::string chosen = lower_case(word);
  if (std::ranges::count(choices, chosen) > 0) return chosen;
  const std::optional<std::string> meant = near_typo(word, choices);
  stop(exit_status::usage, "{} does not know \"{:.80}\"{}", flag, word,
       meant ? text("; the nearest is \"{}\"", *meant) : text(". It takes {}", join(choices, ", ")));
}

bool parse_switch(std::string_view flag, const std::string& word) {
  const std::string plain = lower_case(word);
  if (is_one_of(plain, {"yes", "y", "on", "true", "t", "enable", "enabled"})) return true;
  if (is_one_of(plain, {"no", "n", "off", "false", "f", "disable", "disabled"})) return false;
  if (const std::optional<int> number = parse_integer(word)) return *number != 0;
  stop(exit_status::usage, "{} must be on or off, not \"{:.80}\"", flag, word);
}

std::pair<int, int> parse_range(std::string_view flag, const std::string& range) {
  const size_t dash = range.find('-');
  const int first = parse_integer(range.substr(0, dash)).value_or(-1);
  const int last = parse_integer(range.substr(dash + 1)).value_or(-1);
  if (first < 0 || last < first || last > highest_number)
    stop(exit_status::usage, "{}: \"{:.80}\" is not a number up to {} or a range of them", flag, range, highest_number);
  return {first, last};
}

std::vector<int> parse_numbers(std::string_view flag, const std::string& list, char separator) {
  std::vector<int> numbers;
  for (const std::string& range : split(list, separator)) {
    const auto [first, last] = parse_range(flag, range);
    for (int number = first; number <= last; ++number) numbers.push_back(number);
    check_list_size(flag, numbers.size());
  }
  check_list_size(flag, numbers.size());
  return numbers;
}

std::vector<std::vector<int>> parse_number_sets(std::string_view flag, const std::string& lists, char between_lists,
                                                char within_list) {
  std::vector<std::vector<int>> sets;
  size_t total = 0;
  for (const std::string& list : split(lists, between_lists)) {
    std::vector<int>& set = sets.emplace_back(parse_numbers(flag, list, within_list));
    check_list_size(flag, total += set.size());
    std::sort(set.begin(), set.end());
  }
  check_list_size(flag, total);
  return sets;
}

std::vector<std::vector<int>> parse_masks(std::string_view flag, const std::string& masks) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::vector<std::vector<int>> sets;
  for (const std::string& mask : split(lower_case(masks), ',')) {
    const std::string hex = mask.substr(mask.starts_with("0x") ? 2 : 0);
    if (hex.find_first_not_of(digits) != std::string::npos || hex.find_first_not_of('0') == std::string::npos)
      stop(exit_status::usage, "{}: \"{:.80}\" is not a hexadecimal mask with a bit set", flag, mask);
    std::vector<int>& set = sets.emplace_back();
    for (int bit = 0; bit < 4 * std::ssize(hex); ++bit)
      if (digits.find(hex.rbegin()[bit / 4]) >> bit % 4 & 1) set.push_back(bit);
  }
  check_list_size(flag, sets.size());
  return sets;
}

}  // namespace weft::tools
