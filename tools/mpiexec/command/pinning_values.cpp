#include "mpiexec/command/pinning_values.hpp"

#include <cctype>
#include <map>

#include "mpiexec/command/placement_values.hpp"
#include "mpiexec/command/values.hpp"

namespace weft::tools {
namespace {

std::pair<std::string, std::string> cut_at(char separator, const std::string& word) {
  const size_t at = word.find(separator);
  return {lower_case(word.substr(0, at)), at == std::string::npos ? "" : word.substr(at + 1)};
}

// PALS writes [verbose,]KEYWORD[:ARGUMENTS].
std::pair<std::string, std::string> keyword_and_arguments(const Use& use, const Words& keywords) {
  const auto [first, rest] = cut_at(',', use.value());
  const bool is_verbose = first == "verbose" || first == "v";
  if (is_verbose) use.options.report_bindings = true;
  if (is_verbose && rest.empty()) return {};
  const auto [keyword, arguments] = cut_at(':', is_verbose ? rest : use.value());
  parse_choice(use.flag, keyword, keywords);
  if (!arguments.empty() && !is_one_of(keyword, {"list", "mask", "bind", "interleave", "prefer"}))
    stop(exit_status::usage, "{} takes nothing after {}", use.flag, keyword);
  return {keyword, arguments};
}

std::vector<std::vector<int>> sets_for_ranks(const Use& use, const std::string& keyword, const std::string& arguments) {
  return keyword == "mask" ? parse_masks(use.flag, arguments) : parse_number_sets(use.flag, arguments, ':', ',');
}

Use with_value(Use use, const std::string& value) {
  use.values = {value};
  return use;
}

bool is_mask_list(const std::string& value) { return value.starts_with('[') && value.ends_with(']'); }

}  // namespace

void set_cpu_bind(const Use& use) {
  BindingPolicy& binding = use.options.binding;
  const auto [keyword, arguments] =
      keyword_and_arguments(use, {"none", "numa", "socket", "core", "thread", "depth", "list", "mask"});
  if (keyword == "list" || keyword == "mask")
    binding.listed_cpus = sets_for_ranks(use, keyword, arguments);
  else if (keyword == "thread" || keyword == "depth")
    binding.bind_in_system_order();
  else if (!keyword.empty())
    binding.bind_to(parse_level(use.flag, keyword));
}

void set_memory_bind(const Use& use) {
  BindingPolicy& binding = use.options.binding;
  const auto [keyword, arguments] = keyword_and_arguments(
      use, {"none", "local", "local_only", "firsttouch", "list", "mask", "bind", "interleave", "prefer"});
  binding.listed_numa_nodes.clear();
  if (keyword.empty() || keyword == "none") {
    binding.memory = MemoryMode::inherited;
  } else if (keyword == "firsttouch") {
    binding.memory = MemoryMode::first_touch;
  } else if (keyword.starts_with("local")) {
    binding.memory = MemoryMode::local;
  } else {
    binding.memory = keyword == "interleave" ? MemoryMode::interleave
                     : keyword == "prefer"   ? MemoryMode::preferred
                                             : MemoryMode::bind;
    binding.listed_numa_nodes = sets_for_ranks(use, keyword, arguments);
    if (keyword == "prefer" && arguments.find_first_of(",-") != std::string::npos)
      stop(exit_status::usage, "{} prefer takes one NUMA node for each rank, as in prefer:0:1", use.flag);
  }
}

void set_pin_switch(const Use& use) {
  if (!parse_switch(use.flag, use.value())) use.options.binding.bind_to(Level::machine);
}

void set_pin_cell(const Use& use) {
  use.options.binding.cpu =
      parse_choice(use.flag, use.value(), {"unit", "core"}) == "unit" ? Level::hwthread : Level::core;
}

void set_pin_order(const Use& use) {
  const std::string order = parse_choice(use.flag, use.value(), {"compact", "bunch", "scatter"});
  use.options.binding.map_level = order == "compact" ? Level::machine : Level::package;
  use.options.binding.bunches = order == "bunch";
}

void set_pin_domain(const Use& use) {
  BindingPolicy& binding = use.options.binding;
  if (is_mask_list(use.value())) {
    binding.listed_cpus = parse_masks(use.flag, use.value().substr(1, use.value().size() - 2));
    return;
  }
  const auto [size, layout] = cut_at(':', use.value());
  if (!layout.empty()) parse_choice(use.flag, layout, {"compact", "platform"});
  if (parse_integer(size) || size == "omp") {
    binding.bind_to(Level::hwthread);
    binding.in_system_order = lower_case(layout) == "platform";
    use.options.has_depth_of_openmp = size == "omp";
    if (size != "omp") binding.cpus_per_rank = parse_count(size, use.flag);
    return;
  }
  parse_choice(
      use.flag, size,
      {"auto", "omp", "cell", "core", "cache1", "cache2", "cache3", "cache", "numa", "sock", "socket", "node"});
  if (!layout.empty()) parse_choice(use.flag, layout, {"compact"});
  if (size == "auto") {
    binding.bind_level.reset();
    binding.listed_cpus.clear();
  } else if (size.starts_with("cache")) {
    binding.bind_to(size == "cache1" ? Level::l1cache : size == "cache2" ? Level::l2cache : Level::l3cache);
  } else {
    binding.bind_to(size == "cell" ? binding.cpu : parse_level(use.flag, size == "sock" ? "socket" : size));
  }
}

// "0,3,5-7" is five ranks' CPUs. Otherwise it is [SET][:map=ORDER].
void set_pin_processors(const Use& use) {
  BindingPolicy& binding = use.options.binding;
  const std::string value = lower_case(use.value());
  if (is_mask_list(value)) return set_pin_domain(use);
  if (std::isdigit(static_cast<unsigned char>(value[0]))) {
    binding.listed_cpus.clear();
    for (const int cpu : parse_numbers(use.flag, value)) binding.listed_cpus.push_back({cpu});
    return;
  }
  binding.bind_to(binding.cpu);
  for (const std::string& field : split(value, ':')) {
    parse_choice(use.flag, field, {"all", "allcores", "allsocks", "map=bunch", "map=scatter"});
    if (field.starts_with("map="))
      set_pin_order(with_value(use, cut_at('=', field).second));
    else
      binding.bind_to(field == "all" ? Level::hwthread : field == "allcores" ? Level::core : Level::package);
  }
}

void set_pin_properties(const Use& use) {
  // Old versions of Hydra have the same name for -bind-to.
  if (use.value().find('=') == std::string::npos) return set_bind_to(use, use.value());
  std::map<std::string, std::string> properties;
  for (const std::string& property : split(use.value(), ';')) {
    const auto [name, value] = cut_at('=', property);
    properties[parse_choice(use.flag, name, {"pin", "cell", "map", "domain", "order"})] = value;
  }
  if (const auto map = properties.find("map"); map != properties.end())
    if (std::isalpha(static_cast<unsigned char>(map->second[0]))) map->second.insert(0, "map=");
  // The later override the earlier, or depend on them.
  for (const auto& [name, apply] : {std::pair{"cell", &set_pin_cell},
                                    {"map", set_pin_processors},
                                    {"domain", set_pin_domain},
                                    {"order", set_pin_order},
                                    {"pin", set_pin_switch}})
    if (properties.contains(name)) apply(with_value(use, properties[name]));
}

void set_mvapich_policy(const Use& use) {
  const std::string policy = parse_choice(use.flag, use.value(), {"bunch", "scatter", "hybrid"});
  if (policy != "hybrid") use.options.implied_bind_level = Level::core;
  use.options.binding.map_level = policy == "scatter" ? Level::package
                                  : policy == "bunch" ? Level::core
                                                      : Level::machine;
}

void set_mvapich_level(const Use& use) {
  const std::string level = parse_choice(use.flag, use.value(), {"core", "socket", "numanode"});
  use.options.binding.bind_to(level == "numanode" ? Level::numa : parse_level(use.flag, level));
}

}  // namespace weft::tools
