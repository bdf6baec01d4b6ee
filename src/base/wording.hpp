// Parts of messages for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

std::string join(const std::vector<std::string>& words, std::string_view separator);
// The candidate that the fewest typing mistakes turn into `word`.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);
// "1 rank", "2 ranks"
std::string counted(std::int64_t count, std::string_view noun);
// "0-3,7", of sorted numbers. Those beyond `most` ranges are only counted.
std::string in_ranges(const std::vector<int>& numbers, std::size_t most = SIZE_MAX);
// Without the characters that would break a line or steer a terminal.
std::string printable(std::string name);

}  // namespace weft
