#include "mpiexec/hosts/host_file.hpp"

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

std::string read_text(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  char buffer[64 << 10];
  for (ssize_t size; (size = file.is_open() ? read(file.number(), buffer, sizeof buffer) : -1) != 0;) {
    if (size < 0) stop(exit_status::usage, "cannot read the host file {}: {}", path, std::strerror(errno));
    content.append(buffer, size);
    if (content.size() > most_mebibytes << 20)
      stop(exit_status::usage, "the host file {} is larger than the limit of {} MiB", path, most_mebibytes);
  }
  if (content.find('\0') != std::string::npos)
    stop(exit_status::usage, "the host file {} is UTF-16 or not text. Save it as UTF-8", path);
  return content;
}

// The words before any comment. Blanks around ':' and '=' do not part words.
Words words_of(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::string plain;
  while (!line.empty()) {
    size_t blank = std::isspace(static_cast<unsigned char>(line[0])) ? 1 : 0;
    for (const std::string_view invisible : {byte_order_mark, no_break_space})
      if (line.starts_with(invisible)) blank = invisible.size();
    if (!blank) {
      if ((line[0] == ':' || line[0] == '=') && plain.ends_with(' ')) plain.pop_back();
      plain += line[0];
    } else if (!plain.empty() && !std::strchr(" :=", plain.back())) {
      plain += ' ';
    }
    line.remove_prefix(std::max<size_t>(blank, 1));
  }
  return split(plain, ' ');
}

// A name reaches ssh's command line, where a leading dash would make it a flag.
bool is_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("-._", letter); };
  return !name.empty() && name.size() <= longest_host_name && name[0] != '-' && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), is_allowed);
}

// [USER@]NAME[:SLOTS]
Host parse_host(const std::string& word) {
  const size_t colon = word.find(':');
  const std::string login = word.substr(0, colon);
  const size_t at = login.find('@');
  const std::string user = login.substr(0, at + 1), name = login.substr(at + 1);
  if (!is_name(name) || (!user.empty() && !is_name(user.substr(0, at))))
    stop(exit_status::usage, "\"{:.80}\" is not a host's name", word);
  Host host{user + lower_case(name)};
  if (colon != std::string::npos) host.slots = parse_count(word.substr(colon + 1), text("\"{}:\"", name));
  return host;
}

Host parse_line(const Words& words) {
  Host host = parse_host(words[0]);
  std::optional<int> most_slots;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string key = lower_case(word->substr(0, equals + 1)), value = word->substr(equals + 1);
    if (is_one_of(key, {"slots=", "cpu=", "count="})) {
      const int slots = parse_count(value, key);
      if (host.slots.value_or(slots) != slots)
        stop(exit_status::usage, "it gives both {} and {} slots", *host.slots, slots);
      host.slots = slots;
    } else if (is_one_of(key, {"max_slots=", "max-slots="})) {
      most_slots = parse_count(value, key);
    } else if (is_one_of(key, {"user=", "username="})) {
      host.name = parse_host(value + "@" + host.name).name;
    } else if (key != "ifhn=") {
      stop(exit_status::usage, "\"{:.80}\" is not understood. Write NAME, NAME:SLOTS or NAME slots=SLOTS", *word);
    }
  }
  host.slots = host.slots.value_or(most_slots.value_or(1));
  return host;
}

}  // namespace

Hosts read_host_file(const std::string& path) {
  const std::string content = read_text(path);
  Hosts hosts;
  std::string_view rest = content;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
    try {
      if (const Words words = words_of(line); !words.empty()) hosts.push_back(parse_line(words));
    } catch (const Failure& mistake) {
      stop(mistake.status, "{}, line {}: {}", path, number, mistake.message);
    }
  }
  if (hosts.empty()) stop(exit_status::usage, "the host file {} names no host", path);
  return hosts;
}

Hosts parse_host_list(std::string_view list, std::string_view flag) {
  Hosts hosts;
  try {
    for (const std::string& entry : split(list, ','))
      for (const std::string& word : words_of(entry)) hosts.push_back(parse_host(word));
  } catch (const Failure& mistake) {
    stop(mistake.status, "{}: {}", flag, mistake.message);
  }
  if (hosts.empty()) stop(exit_status::usage, "{} names no host", flag);
  return hosts;
}

}  // namespace weft::tools
