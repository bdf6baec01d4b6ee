#include "io/plan.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace weft::io {
namespace {

// A local window stays in the processor's cache from the exchange to the system call.
constexpr std::int64_t local_window = 256 * KiB, remote_window = 4 * MiB;
constexpr std::int64_t largest_default_window = 64 * MiB, largest_window = 1024 * MiB;
// File systems with larger blocks than this are parallel ones.
constexpr std::int64_t largest_local_block = 64 * KiB;
constexpr std::int64_t long_local_block = 32 * KiB;
// An aggregator reads and packs each byte, and its message copies it twice.
constexpr std::int64_t copies_in_exchange = 4;
constexpr std::int64_t fewest_default_aggregators = 8;

// On Lustre a window is a stripe or an equal part of one.
std::int64_t choose_window(const Geometry& geometry, const Hints& hints, bool is_local) {
  const std::int64_t wanted = std::min(hints.buffer_size, largest_window);
  if (std::int64_t size = geometry.striping.size) {
    while (size > (wanted ? wanted : largest_default_window) && size % 2 == 0) size /= 2;
    return size;
  }
  if (wanted) return wanted;
  return is_local ? local_window : std::clamp(geometry.block_size, remote_window, largest_default_window);
}

// With a multiple of the stripe count each aggregator has one server, and with a divisor each server has one
// aggregator.
std::int64_t fit_to_stripes(std::int64_t aggregators, std::int64_t stripes) {
  if (aggregators >= stripes) return aggregators - aggregators % stripes;
  for (std::int64_t fewer = aggregators; 2 * fewer > aggregators; --fewer)
    if (stripes % fewer == 0) return fewer;
  return aggregators;
}

// Each node's first rank, then each node's second, and so on.
std::vector<int> choose_aggregators(const collective::NodeMap& map, const Hints& hints, std::int64_t stripes) {
  const std::int64_t per_node = hints.aggregators_per_node ? hints.aggregators_per_node : map.largest_node;
  // Each server takes more than one client can send, so few stripes get several aggregators each.
  std::int64_t count = std::max(stripes ? stripes : map.node_count(), fewest_default_aggregators);
  if (hints.aggregators_per_node) count = map.members.size();
  if (hints.aggregators) count = hints.aggregators;
  std::vector<int> ranks;
  for (int index = 0; index < std::min<std::int64_t>(per_node, map.largest_node); ++index)
    for (int node = 0; node < map.node_count() && std::ssize(ranks) < count; ++node)
      if (index < map.size_of(node)) ranks.push_back(map.rank_at(node, index));
  if (stripes) ranks.resize(fit_to_stripes(std::ssize(ranks), stripes));
  return ranks;
}

}  // namespace

Plan::Plan(const collective::Team& team, const Geometry& geometry, const Hints& hints)
    : geometry(geometry), hints(hints) {
  // A job does not know where another's ranks are, so each is then taken for a node of its own.
  const transport::Placement& placement = team.engine().node().placement();
  const bool is_in_job = team.engine().is_in_job(team.members());
  const auto map = team.node_maps().of(team.members(), is_in_job ? &placement : nullptr);
  is_on_one_node = map->node_count() == 1;
  is_whole_job = is_in_job && team.size() == placement.size();
  is_local = is_on_one_node && !geometry.is_on_nfs && geometry.striping.count == 0 &&
             geometry.block_size <= largest_local_block;
  window_size = choose_window(geometry, hints, is_local);
  aggregators = choose_aggregators(*map, hints, geometry.striping.count);
  call_cost = is_local ? 4 * KiB : 64 * KiB;
}

bool Plan::is_long(std::int64_t block) const { return block >= (is_local ? long_local_block : window_size); }

// A block that has a window to itself gains nothing either.
bool Plan::gains_from_aggregators(const Demand& demand) const {
  const std::int64_t block = demand.bytes / demand.blocks;
  if (is_long(block) || demand.extent / window_size >= demand.blocks) return false;
  if (!is_local) return true;
  if (!demand.is_read) return demand.spans > demand.extent;
  // Alone, a rank either reads through its gaps or makes a call for each block.
  return demand.spans / copies_in_exchange > std::max(demand.bytes, demand.extent) &&
         block + call_cost > copies_in_exchange * block;
}

std::vector<std::pair<std::string, std::string>> Plan::describe() const {
  const bool aggregates = hints.reads != Aggregation::disable || hints.writes != Aggregation::disable;
  std::vector<std::pair<std::string, std::string>> entries{{"collective_buffering", aggregates ? "true" : "false"},
                                                           {"cb_buffer_size", std::to_string(window_size)},
                                                           {"cb_nodes", std::to_string(aggregators.size())},
                                                           {"romio_cb_read", name_of(hints.reads)},
                                                           {"romio_cb_write", name_of(hints.writes)}};
  entries.emplace_back("weft_sync_on_close", hints.syncs_on_close ? "true" : "false");
  if (geometry.striping.count == 0) return entries;
  entries.emplace_back("striping_unit", std::to_string(geometry.striping.size));
  entries.emplace_back("striping_factor", std::to_string(geometry.striping.count));
  return entries;
}

}  // namespace weft::io
