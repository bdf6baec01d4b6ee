#include "mpiexec/command/text_file.hpp"

#include <fcntl.h>

#include <cctype>
#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_mebibytes = 64;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF", no_break_space = "\xC2\xA0";

std::string read_text(const std::string& path, std::string_view kind) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  char buffer[64 << 10];
  for (ssize_t size; (size = file.is_open() ? read(file.number(), buffer, sizeof buffer) : -1) != 0;) {
    if (size < 0) stop(exit_status::usage, "cannot read the {} {}: {}", kind, path, std::strerror(errno));
    content.append(buffer, size);
    if (content.size() > most_mebibytes << 20)
      stop(exit_status::usage, "the {} {} is larger than the limit of {} MiB", kind, path, most_mebibytes);
  }
  if (content.find('\0') != std::string::npos)
    stop(exit_status::usage, "the {} {} is UTF-16 or not text. Save it as UTF-8", kind, path);
  return content;
}

std::string with_plain_blanks(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    size_t blank = std::isspace(static_cast<unsigned char>(line[0])) ? 1 : 0;
    for (const std::string_view invisible : {byte_order_mark, no_break_space})
      if (line.starts_with(invisible)) blank = invisible.size();
    plain += blank ? ' ' : line[0];
    line.remove_prefix(std::max<size_t>(blank, 1));
  }
  return plain;
}

}  // namespace

void for_each_line(const std::string& path, std::string_view kind, const std::function<void(std::string_view)>& take) {
  const std::string content = read_text(path, kind);
  std::string_view rest = content;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
    try {
      take(with_plain_blanks(line));
    } catch (const Failure& mistake) {
      stop(mistake.status, "{}, line {}: {}", path, number, mistake.message);
    }
  }
}

Words words_in_line(std::string_view line, std::string_view joiners) {
  const auto joins = [&](char letter) { return joiners.find(letter) != std::string_view::npos; };
  Words words;
  for (const std::string& piece : split(with_plain_blanks(line.substr(0, line.find('#'))), ' ')) {
    if (words.empty() || !(joins(words.back().back()) || joins(piece.front()))) words.emplace_back();
    words.back() += piece;
  }
  return words;
}

}  // namespace weft::tools
