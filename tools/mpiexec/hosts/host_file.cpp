#include "mpiexec/hosts/host_file.hpp"

#include <cctype>
#include <cstring>

#include "common/words.hpp"
#include "mpiexec/command/text_file.hpp"

namespace weft::tools {
namespace {

Words words_of(std::string_view line) { return words_in_line(line, ":="); }

// A name reaches ssh's command line, where a leading dash would make it a flag.
bool is_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("-._", letter); };
  return !name.empty() && name.size() <= longest_host_name && name[0] != '-' && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), is_allowed);
}

Host parse_line(const Words& words) {
  Host host = parse_host(words[0]);
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string key = lower_case(word->substr(0, equals + 1)), value = word->substr(equals + 1);
    if (is_one_of(key, {"slots=", "cpu=", "count="})) {
      const int slots = parse_count(value, key);
      if (host.slots.value_or(slots) != slots)
        stop(exit_status::usage, "it gives both {} and {} slots", *host.slots, slots);
      host.slots = slots;
    } else if (is_one_of(key, {"max_slots=", "max-slots="})) {
      host.most_slots = parse_count(value, key);
    } else if (is_one_of(key, {"user=", "username="})) {
      host.name = parse_host(value + "@" + host.name).name;
    } else if (key != "ifhn=") {
      stop(exit_status::usage, "\"{:.80}\" is not understood. Write NAME, NAME:SLOTS or NAME slots=SLOTS", *word);
    }
  }
  host.slots = host.slots.value_or(host.most_slots.value_or(1));
  return host;
}

Hosts read_hosts(const std::string& path, Host (*parse)(const Words&)) {
  Hosts hosts;
  for_each_line(path, "host file", [&](std::string_view line) {
    if (const Words words = words_of(line); !words.empty()) hosts.push_back(parse(words));
  });
  if (hosts.empty()) stop(exit_status::usage, "the host file {} names no host", path);
  return hosts;
}

}  // namespace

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

Hosts read_host_file(const std::string& path) { return read_hosts(path, parse_line); }

Hosts read_grid_engine_file(const std::string& path) {
  return read_hosts(path,
                    [](const Words& words) { return parse_host(words[0] + ":" + (words.size() > 1 ? words[1] : "")); });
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
