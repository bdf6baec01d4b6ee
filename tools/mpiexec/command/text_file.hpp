// Reads the files that people write for mpiexec, however their editors have saved them.
#pragma once

#include <functional>
#include <string_view>

#include "common/failure.hpp"

namespace weft::tools {

// Gives `take` each line, with plain spaces for all kinds of blank. If that stops, the message gets the line's number.
// `kind` is for messages, as in "host file".
void for_each_line(const std::string& path, std::string_view kind, const std::function<void(std::string_view)>& take);

// The words before any comment. Blanks around the `joiners` do not part words.
Words words_in_line(std::string_view line, std::string_view joiners);

}  // namespace weft::tools
