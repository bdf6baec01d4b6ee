// The kinds of value that many flags take. `flag` is for messages.
#pragma once

#include <optional>
#include <string_view>

#include "common/failure.hpp"

namespace weft::tools {

// The candidate that one slip of a finger, or other dashes or case, would turn into `word`.
std::optional<std::string> near_typo(std::string_view word, const Words& candidates);

// `word` in lower case. Stops unless it is one of the choices.
std::string parse_choice(std::string_view flag, const std::string& word, const Words& choices);
bool parse_switch(std::string_view flag, const std::string& word);

// "4" or "4-7", as the first and the last.
std::pair<int, int> parse_range(std::string_view flag, const std::string& range);
// "5,0-2" is 5, 0, 1 and 2.
std::vector<int> parse_numbers(std::string_view flag, const std::string& list, char separator = ',');
// Several such lists, each of them sorted.
std::vector<std::vector<int>> parse_number_sets(std::string_view flag, const std::string& lists, char between_lists,
                                                char within_list);
// "0x3,f0" is 0-1 and 4-7.
std::vector<std::vector<int>> parse_masks(std::string_view flag, const std::string& masks);

}  // namespace weft::tools
