#include "mpiexec/hosts/ranking.hpp"

#include <array>
#include <map>

#include "mpiexec/binding.hpp"

namespace weft::tools {
namespace {

// For each slot of a host with this many ranks, the part of the level that it lies in.
std::vector<int> parts_of_slots(BindingPolicy policy, Level level, int ranks, Topology& topology) {
  if (policy.bind_level == Level::machine) policy.bind_to(policy.cpu);
  policy.may_overload = true;
  std::map<int, int> part_of_cpu;
  const std::vector<Cpus> parts = topology.parts(level);
  for (int part = 0; part < std::ssize(parts); ++part)
    for (const int cpu : parts[part]) part_of_cpu[cpu] = part;
  std::vector<int> found;
  for (const Cpus& cpus : bind_ranks(policy, ranks, topology)) found.push_back(cpus.empty() ? 0 : part_of_cpu[cpus[0]]);
  return found;
}

}  // namespace

void sort_into_ranks(std::span<Place> places, const std::vector<int>& loads, const Options& options,
                     Topology& topology) {
  using enum Ranking::Order;
  Ranking::Order order = options.ranking.order;
  if (order == as_mapped) return;
  const Level map_level = options.binding.map_level;
  const Level level = order == by_slot || order == by_node ? Level::machine : options.ranking.level.value_or(map_level);
  // Going round parts that are smaller than those mapped to fills each of those before the next.
  if (order == by_part && (level <= Level::core || (level < map_level && map_level != Level::machine))) order = fill;

  std::map<int, std::vector<int>> parts_by_load;
  std::map<int, int> host_order;
  std::map<std::pair<int, int>, int> depths;
  std::vector<std::pair<std::array<int, 3>, Place>> keyed;
  for (const Place& place : places) {
    const int host = host_order.emplace(place.host, host_order.size()).first->second;
    std::vector<int>& parts = parts_by_load[loads[place.host]];
    if (parts.empty() && level != Level::machine)
      parts = parts_of_slots(options.binding, level, loads[place.host], topology);
    const int part = parts.empty() ? 0 : parts[place.slot];
    const int depth = depths[{host, part}]++;
    keyed.emplace_back(order == by_node || order == span ? std::array{depth, host, part}
                       : order == fill                   ? std::array{host, part, depth}
                                                         : std::array{host, depth, part},
                       place);
  }
  std::sort(keyed.begin(), keyed.end(), [](const auto& one, const auto& other) { return one.first < other.first; });
  std::ranges::transform(keyed, places.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace weft::tools
