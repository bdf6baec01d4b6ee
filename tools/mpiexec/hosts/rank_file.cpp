#include "mpiexec/hosts/rank_file.hpp"

#include "common/words.hpp"
#include "mpiexec/command/text_file.hpp"
#include "mpiexec/command/values.hpp"
#include "mpiexec/hosts/allocation.hpp"
#include "mpiexec/hosts/host_file.hpp"

namespace weft::tools {
namespace {

// "1-2,5" counts the host's cores. In "0:1,3;1:*" they are those of packages 0 and 1.
std::vector<CoreRange> parse_slot_list(const std::string& list) {
  std::vector<CoreRange> cores;
  for (const std::string& group : split(list, ';')) {
    std::optional<int> package;
    for (const std::string& item : split(group, ',')) {
      const size_t colon = item.find(':');
      if (colon != std::string::npos) {
        package = parse_integer(item.substr(0, colon));
        if (package < 0) stop(exit_status::usage, "slot: \"{:.80}\" is not a package's number", item.substr(0, colon));
      }
      CoreRange& range = cores.emplace_back(CoreRange{package});
      if (const std::string numbers = item.substr(colon + 1); numbers != "*")
        std::tie(range.first, range.last) = parse_range("slot", numbers);
    }
  }
  if (cores.empty()) stop(exit_status::usage, "slot= names no core");
  return cores;
}

Host resolve_host(const std::string& word, const Hosts& hosts, bool hosts_are_binding) {
  if (lower_case(word).starts_with("+n")) {
    const size_t place = parse_integer(word.substr(2)).value_or(-1);
    if (place >= hosts.size())
      stop(exit_status::usage, "\"{:.80}\" is not among the job's {}, from +n0 on", word,
           counted(hosts.size(), "host"));
    return hosts[place];
  }
  Host host = parse_host(word);
  if (host.slots) stop(exit_status::usage, "\"{:.80}\" is not a host's name", word);
  if (const Host* known = find_host(hosts, host.name)) return *known;
  if (hosts_are_binding) stop(exit_status::usage, "{} is not among the job's hosts", host.name);
  return host;
}

}  // namespace

std::map<int, RankLine> read_rank_file(const std::string& path, const Hosts& hosts, bool hosts_are_binding) {
  std::map<int, RankLine> lines;
  std::map<std::string, Host> resolved;
  for_each_line(path, "rank file", [&](std::string_view line) {
    const Words words = words_in_line(line, ":=,;-");
    if (words.empty()) return;
    const std::string slot = words.size() == 3 ? lower_case(words[2]) : "";
    const size_t equals = words.size() > 1 ? words[1].find('=') : std::string::npos;
    const int rank = equals == std::string::npos ? -1 : parse_integer(words[1].substr(0, equals)).value_or(-1);
    if (lower_case(words[0]) != "rank" || rank < 0 ||
        !(words.size() == 2 || slot.starts_with("slot=") || slot.starts_with("slots=")))
      stop(exit_status::usage, "\"{:.80}\" is not understood. Write rank N=HOST slot=CORES", join(words, " "));
    const std::string name = words[1].substr(equals + 1);
    if (!resolved.contains(name)) resolved[name] = resolve_host(name, hosts, hosts_are_binding);
    const auto [entry, is_new] = lines.emplace(rank, RankLine{resolved[name]});
    if (!is_new) stop(exit_status::usage, "rank {} has a line already", rank);
    if (!slot.empty()) entry->second.cores = parse_slot_list(slot.substr(slot.find('=') + 1));
  });
  if (lines.empty()) stop(exit_status::usage, "the rank file {} names no rank", path);
  return lines;
}

}  // namespace weft::tools
