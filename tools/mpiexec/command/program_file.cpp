#include "mpiexec/command/program_file.hpp"

#include <utility>

#include "common/words.hpp"
#include "mpiexec/command/text_file.hpp"

namespace weft::tools {
namespace {

// Gathers the lines that backslashes join, without their comments.
struct JoinedLine {
  std::string letters;
  char quote = 0;

  // Returns whether the next line continues this one.
  bool add(std::string_view line) {
    const size_t last = line.find_last_not_of(' ');
    for (size_t at = 0; at < line.size(); ++at) {
      const char letter = line[at];
      if (letter == '#' && !quote && (letters.empty() || letters.back() == ' ')) break;
      if (letter == '\\' && quote != '\'') {
        if (at == last) return true;
        letters += line[at++];
      } else if (quote ? letter == quote : letter == '"' || letter == '\'') {
        quote = quote ? 0 : letter;
      }
      letters += line[at];
    }
    return false;
  }
};

}  // namespace

void read_program_file(const std::string& path, const std::function<void(const Words&)>& take) {
  JoinedLine joined;
  bool continues = false;
  for_each_line(path, "file of programs", [&](std::string_view line) {
    continues = joined.add(line);
    if (continues) return;
    if (const Words words = split_command(std::exchange(joined, {}).letters); !words.empty()) take(words);
  });
  if (continues) stop(exit_status::usage, "{}: the last line ends in a backslash, but no other follows", path);
}

}  // namespace weft::tools
