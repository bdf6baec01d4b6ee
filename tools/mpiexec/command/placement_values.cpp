#include "mpiexec/command/placement_values.hpp"

#include "mpiexec/command/values.hpp"
#include "mpiexec/hosts/host_file.hpp"

namespace weft::tools {
namespace {

constexpr std::pair<std::string_view, Level> level_names[] = {
    {"hwthread", Level::hwthread}, {"core", Level::core},        {"l1cache", Level::l1cache},
    {"l2cache", Level::l2cache},   {"l3cache", Level::l3cache},  {"numa", Level::numa},
    {"package", Level::package},   {"socket", Level::package},   {"none", Level::machine},
    {"slot", Level::machine},      {"node", Level::machine},     {"board", Level::machine},
    {"machine", Level::machine},   {"l1dcache", Level::l1cache}, {"l2ucache", Level::l2cache},
    {"l3ucache", Level::l3cache},
};

// Colons part the fields, and so do commas outside a list or a file's name.
Words fields_of(const Use& use, const std::string& value) {
  Words fields;
  for (const std::string& field : split(value, ':')) {
    const std::string lower = lower_case(field);
    if (lower.starts_with("file="))
      fields.push_back("file=" + field.substr(field.find('=') + 1));
    else if (lower.starts_with("pe-list="))
      fields.push_back(lower);
    else
      std::ranges::move(split(lower, ','), std::back_inserter(fields));
  }
  if (fields.empty()) stop(exit_status::usage, "{} needs a level, such as core", use.flag);
  return fields;
}

void take_mapping_modifier(const Use& use, const std::string& policy, const std::string& modifier) {
  BindingPolicy& binding = use.options.binding;
  MappingOptions& mapping = use.options.mapping;
  const size_t equals = modifier.find('=');
  const std::string value = modifier.substr(equals + 1);
  if (parse_integer(modifier)) {
    binding.parts_per_domain = parse_count(modifier, text("{} {}:", use.flag, policy));
    return;
  }
  const std::string name =
      parse_choice(use.flag, equals == std::string::npos ? modifier : modifier.substr(0, equals + 1),
                   {"pe=", "pe-list=", "ordered", "span", "hwtcpus", "corecpus", "oversubscribe", "nooversubscribe",
                    "overload-allowed", "if-supported", "nolocal", "file=", "inherit", "noinherit"});
  if (name == "pe=") binding.cpus_per_rank = parse_count(value, text("{} PE=", use.flag));
  if (name == "pe-list=") binding.cpu_set = parse_numbers(use.flag, value);
  if (name == "ordered") binding.is_cpu_set_ordered = true;
  if (name == "span" && !is_one_of(policy, {"ppr", "node"})) mapping.order = MappingOptions::Order::span;
  if (name == "hwtcpus") binding.cpu = Level::hwthread;
  if (name == "corecpus") binding.cpu = Level::core;
  if (name == "oversubscribe" || name == "overload-allowed") binding.may_overload = true;
  if (name == "nooversubscribe") mapping.may_oversubscribe = false;
  if (name == "nolocal") mapping.avoids_launcher = true;
  if (name != "file=") return;
  if (policy == "rankfile")
    mapping.rank_file = value;
  else if (policy == "seq")
    use.options.hosts.file = read_host_file(value);
  else
    stop(exit_status::usage, "{} takes file= only after rankfile or seq", use.flag);
}

}  // namespace

Level parse_level(std::string_view flag, const std::string& word) {
  Words names;
  for (const auto& [name, level] : level_names) names.emplace_back(name);
  return level_names[std::ranges::find(names, parse_choice(flag, word, names)) - names.begin()].second;
}

void set_bind_to(const Use& use, const std::string& value) {
  BindingPolicy& binding = use.options.binding;
  const Words fields = fields_of(use, value);
  if (fields[0] == "user") {
    const size_t colon = std::min(value.find(':'), value.size() - 1);
    binding.listed_cpus = parse_number_sets(use.flag, value.substr(colon + 1), ',', '+');
    return;
  }
  if (fields[0] == "rr")
    binding.bind_in_system_order();
  else if (fields[0] != "cpu-list")
    binding.bind_to(parse_level(use.flag, fields[0]));
  for (const std::string& modifier : std::span(fields).subspan(1)) {
    if (parse_integer(modifier)) {
      binding.parts_per_rank = parse_count(modifier, text("{} {}:", use.flag, fields[0]));
      continue;
    }
    parse_choice(use.flag, modifier, {"overload-allowed", "oversubscribe", "if-supported", "ordered", "report"});
    if (modifier.starts_with("over")) binding.may_overload = true;
    if (modifier == "ordered") binding.is_cpu_set_ordered = true;
    if (modifier == "report") use.options.report_bindings = true;
  }
}

void set_map_by(const Use& use, const std::string& value) {
  Options& options = use.options;
  const Words fields = fields_of(use, value);
  const std::string policy = value.starts_with(':') || fields[0].starts_with("pe-list=") ? "" : fields[0];
  size_t next = policy.empty() ? 0 : 1;
  if (policy == "ppr") {
    if (fields.size() < 3) stop(exit_status::usage, "{} {} must have the form ppr:N:LEVEL", use.flag, value);
    options.binding.ranks_per_domain = parse_count(fields[1], text("{} ppr:", use.flag));
    options.binding.map_level = parse_level(use.flag, fields[2]);
    next = 3;
  } else if (policy == "seq" || policy == "sequential") {
    options.mapping.order = MappingOptions::Order::sequential;
  } else if (!policy.empty() && policy != "rankfile") {
    options.binding.map_level = parse_level(use.flag, policy);
    options.mapping.order = policy == "node" ? MappingOptions::Order::by_node : MappingOptions::Order::by_slot;
  }
  for (; next < fields.size(); ++next) take_mapping_modifier(use, policy, fields[next]);
  if (policy == "rankfile" && options.mapping.rank_file.empty())
    stop(exit_status::usage, "{} rankfile must have the form rankfile:file=FILE", use.flag);
}

void set_rank_by(const Use& use, const std::string& value) {
  using enum Ranking::Order;
  Ranking ranking{by_part};
  for (const std::string& field : fields_of(use, value)) {
    if (field == "slot" || field == "node")
      ranking.order = field == "slot" ? by_slot : by_node;
    else if (field == "fill" || field == "span")
      ranking.order = field == "fill" ? fill : span;
    else
      ranking.level = parse_level(use.flag, field);
  }
  use.options.ranking = ranking;
}

// "1,0,0", or triples of first host, number of hosts and ranks on each, as in "(vector,(0,2,4))".
void set_rank_map(const Use& use) {
  constexpr std::string_view vector_start = "(vector,";
  std::vector<int>& map = use.options.mapping.rank_map;
  if (!use.value().starts_with(vector_start)) {
    map = parse_numbers(use.flag, use.value());
    return;
  }
  map.clear();
  for (const std::string& group : split(use.value().substr(vector_start.size()), ')')) {
    const size_t open = group.starts_with(",(") ? 2 : group.starts_with('(') ? 1 : 0;
    const std::vector<int> triple = open ? parse_numbers(use.flag, group.substr(open)) : std::vector<int>();
    if (triple.size() != 3 || triple[1] == 0 || triple[2] == 0)
      stop(exit_status::usage, "{} must have the form 0,1,... or (vector,(FIRST,HOSTS,RANKS),...)", use.flag);
    checked_rank_count(std::ssize(map) + int64_t{triple[1]} * triple[2]);
    for (int host = triple[0]; host < triple[0] + triple[1]; ++host) map.insert(map.end(), triple[2], host);
  }
  if (map.empty()) stop(exit_status::usage, "{} names no host", use.flag);
}

}  // namespace weft::tools
