#include "mpiexec/binding_policy.hpp"

#include "common/words.hpp"

namespace weft::tools {
namespace {

constexpr std::pair<std::string_view, Level> level_names[] = {
    {"hwthread", Level::hwthread}, {"core", Level::core},    {"l1cache", Level::l1cache}, {"l2cache", Level::l2cache},
    {"l3cache", Level::l3cache},   {"numa", Level::numa},    {"package", Level::package}, {"socket", Level::package},
    {"none", Level::machine},      {"slot", Level::machine}, {"node", Level::machine},    {"board", Level::machine},
    {"machine", Level::machine},
};

Level parse_level(std::string_view flag, const std::string& word) {
  Words names;
  for (const auto& [name, level] : level_names) {
    if (word == name) return level;
    names.emplace_back(name);
  }
  stop(exit_status::usage, "{} does not know \"{}\"; the nearest is \"{}\"", flag, word, nearest(word, names));
}

Words fields_of(std::string_view flag, const std::string& value) {
  Words fields = split(lower_case(value), ':');
  if (fields.empty()) stop(exit_status::usage, "{} needs a level, such as core", flag);
  return fields;
}

// "0,2+3,4-7" is three ranks' CPUs.
std::vector<Cpus> parse_cpu_lists(const std::string& lists) {
  constexpr int highest_cpu = 1 << 16;
  std::vector<Cpus> ranks;
  for (const std::string& list : split(lists, ',')) {
    Cpus& cpus = ranks.emplace_back();
    for (const std::string& range : split(list, '+')) {
      const size_t dash = range.find('-');
      const int first = parse_integer(range.substr(0, dash)).value_or(-1);
      const int last = parse_integer(range.substr(dash + 1)).value_or(-1);
      if (first < 0 || last < first || last > highest_cpu)
        stop(exit_status::usage, "--bind-to user: \"{}\" is not a CPU's number or a range of them", range);
      for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    std::sort(cpus.begin(), cpus.end());
  }
  return ranks;
}

// These ask Open MPI for what Weft does anyway.
bool is_needless(std::string_view modifier) {
  return is_one_of(modifier, {"oversubscribe", "overload-allowed", "if-supported", "span", "corecpus"});
}

}  // namespace

void BindingPolicy::set_bind_to(const std::string& value) {
  const Words fields = fields_of("--bind-to", value);
  if (fields[0] == "user" && fields.size() == 2) {
    listed_cpus = parse_cpu_lists(fields[1]);
    return;
  }
  bind_level = parse_level("--bind-to", fields[0]);
  for (size_t i = 1; i < fields.size(); ++i)
    for (const std::string& modifier : split(fields[i], ','))
      if (!is_needless(modifier)) parts_per_rank = parse_count(modifier, text("--bind-to {}:", fields[0]));
}

void BindingPolicy::set_map_by(const std::string& value) {
  const Words fields = fields_of("--map-by", value);
  hosts_in_turn = fields[0] == "node";
  size_t next = 0;
  if (fields[0] == "ppr") {
    if (fields.size() < 3) stop(exit_status::usage, "--map-by {} must have the form ppr:N:LEVEL", value);
    ranks_per_domain = parse_count(fields[1], "--map-by ppr:");
    next = 2;
  }
  if (!value.starts_with(':')) map_level = parse_level("--map-by", fields[next++]);
  for (; next < fields.size(); ++next) {
    for (const std::string& modifier : split(fields[next], ',')) {
      if (modifier.starts_with("pe="))
        cpus_per_rank = parse_count(modifier.substr(3), "--map-by PE=");
      else if (modifier == "hwtcpus")
        cpu = Level::hwthread;
      else if (parse_integer(modifier))
        parts_per_domain = parse_count(modifier, text("--map-by {}:", fields[0]));
      else if (!is_needless(modifier))
        stop(exit_status::usage, "--map-by does not know the modifier \"{}\"", modifier);
    }
  }
}

}  // namespace weft::tools
