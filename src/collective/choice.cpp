#include "collective/choice.hpp"

#include <cmath>
#include <cstdio>
#include <set>
#include <sstream>

#include "base/settings.hpp"
#include "base/units.hpp"

namespace weft::collective {
namespace {

constexpr std::array pattern_names{"bcast",  "gather",    "scatter",        "allgather", "alltoall",
                                   "reduce", "allreduce", "reduce_scatter", "scan"};
constexpr std::array algorithm_names{"binomial",
                                     "bruck",
                                     "by_node",
                                     "chain",
                                     "linear",
                                     "pairwise",
                                     "rabenseifner",
                                     "recursive_doubling",
                                     "recursive_halving",
                                     "ring",
                                     "scatter_allgather",
                                     "two_trees"};

transport::Costs costs_for(const Team& team) {
  return team.engine().is_in_job(team.members()) ? team.engine().transports().costs() : transport::costs_of_sockets;
}

// The terms of the model. Times are in nanoseconds.
struct Model {
  Model(Team& team, const Problem& problem) : problem(problem), ranks(team.size()) {
    const transport::Costs costs = costs_for(team);
    if (team.shape() == Shape::hierarchical) {
      nodes = team.node_map().node_count();
      per_node = team.node_map().largest_node;
    }
    latency = costs.latency;
    gap = costs.gap;
    wire = static_cast<double>(problem.bytes) * costs.byte * problem.rails * per_node;
  }

  // Each step of a pipeline is a rendezvous.
  double segments(double depth) const { return std::max(1.0, std::sqrt(wire * depth / (2 * latency))); }
  double pipeline(double depth) const { return (segments(depth) + depth) * (2 * latency + wire / segments(depth)); }
  double depth_of(Algorithm algorithm) const { return algorithm == Algorithm::chain ? ranks - 2 : steps + 1; }

  // The share of the data that is the largest member's.
  double largest() const {
    return static_cast<double>(problem.largest_part) / std::max(1.0, static_cast<double>(problem.bytes));
  }
  // What passes the busiest link while runs of members double or halve. A run has at most one member that is largest.
  double in_runs() const { return others + steps * std::max(0.0, largest() - 1 / ranks); }
  bool is_even() const { return largest() * ranks <= 1.125; }
  // Of a mean part in a ring, where each uneven part leaves half a round unused.
  double pieces() const { return std::clamp(std::sqrt(wire / (ranks * latency)), 1.0, 8.0); }
  std::int64_t segment_size(Algorithm algorithm) const {
    if (algorithm == Algorithm::ring && is_even()) return INT64_MAX;
    const double count = algorithm == Algorithm::ring ? ranks * pieces() : segments(depth_of(algorithm));
    return static_cast<std::int64_t>(static_cast<double>(problem.bytes) / count) + 1;
  }

  const Problem& problem;
  const double ranks, steps = std::bit_width(static_cast<unsigned>(ranks - 1)), others = (ranks - 1) / ranks;
  // Whether ranks must pair up before an algorithm for powers of two.
  const double pairing = !std::has_single_bit(static_cast<unsigned>(ranks));
  double nodes = ranks, per_node = 1;
  double latency, gap;
  double wire;                                                 // for the bytes, with all that share the link
  const double copy = static_cast<double>(problem.bytes) / 8;  // to copy or combine them
};

struct Row {
  Pattern pattern;
  Algorithm algorithm;
  double (*time)(const Model& m);
  bool (*applies)(const Model& m) = [](const Model&) { return true; };
};

// A gather, a scatter and an all-to-all put nearly the same bytes on the busiest link in any way but Bruck's. Their
// bundles are limited, since one rank must hold each.
constexpr double largest_bundle = 4 * MiB;
constexpr auto tree_of_bundles = [](const Model& m) {
  return (std::log2(m.nodes) + 1) * m.latency + m.per_node * m.gap + 2 * m.ranks * m.copy;
};
constexpr auto has_small_equal_blocks = [](const Model& m) {
  return m.problem.has_equal_blocks && m.ranks * static_cast<double>(m.problem.bytes) <= largest_bundle;
};
constexpr auto one_message_a_rank = [](const Model& m) { return m.latency + (m.ranks - 1) * m.gap; };
constexpr auto one_message_a_node = [](const Model& m) { return 2 * m.latency + (m.nodes + m.per_node) * m.gap; };
constexpr auto shares_nodes = [](const Model& m) { return m.per_node > 1; };
// A barrier may count on a broadcast of nothing, which must then still be sent.
constexpr auto can_pipeline = [](const Model& m) { return m.ranks > 2 && m.problem.bytes > 0; };
constexpr auto commutes = [](const Model& m) { return m.problem.commutes; };
constexpr auto whole_in_each_step = [](const Model& m) { return m.steps * (m.latency + m.wire + m.copy); };
constexpr auto doubling = [](const Model& m) { return (m.steps + m.pairing) * (m.latency + m.wire + m.copy); };

// Of two that take the same time, the first is chosen. An algorithm's file gives its rounds and bytes.
constexpr Row table[] = {
    {Pattern::bcast, Algorithm::binomial, [](const Model& m) { return m.steps * (m.latency + m.wire); }},
    {Pattern::bcast, Algorithm::scatter_allgather, [](const Model& m) { return 2 * (m.steps * m.latency + m.wire); },
     [](const Model& m) { return m.problem.bytes > 0; }},
    {Pattern::bcast, Algorithm::two_trees, [](const Model& m) { return m.pipeline(m.depth_of(Algorithm::two_trees)); },
     can_pipeline},

    {Pattern::gather, Algorithm::linear, one_message_a_rank},
    {Pattern::gather, Algorithm::binomial, tree_of_bundles, has_small_equal_blocks},
    {Pattern::gather, Algorithm::by_node, one_message_a_node, shares_nodes},
    {Pattern::scatter, Algorithm::linear, one_message_a_rank},
    {Pattern::scatter, Algorithm::binomial, tree_of_bundles, has_small_equal_blocks},
    {Pattern::scatter, Algorithm::by_node, one_message_a_node, shares_nodes},

    // Bruck's may have to pack its bundles, and crosses the network where the ring stays among neighbours.
    {Pattern::allgather, Algorithm::ring,
     [](const Model& m) {
       return m.is_even() ? (m.ranks - 1) * m.latency + m.others * m.wire
                          : (1 + 0.5 / m.pieces()) * (m.ranks * m.pieces() * m.latency + m.wire);
     }},
    {Pattern::allgather, Algorithm::bruck,
     [](const Model& m) { return m.steps * m.latency + m.in_runs() * m.wire + m.copy; }},

    {Pattern::alltoall, Algorithm::linear, [](const Model& m) { return m.latency + (m.ranks - 1) * (m.gap + m.wire); }},
    {Pattern::alltoall, Algorithm::bruck,
     [](const Model& m) { return m.steps * (m.latency + m.ranks / 2 * (m.wire + 2 * m.copy)); },
     has_small_equal_blocks},
    {Pattern::alltoall, Algorithm::by_node,
     [](const Model& m) {
       const double served = std::ceil(m.nodes / m.per_node), blocks = served * m.per_node * m.per_node;
       return 3 * m.latency + (served + 2 * std::min(m.nodes, m.per_node) + 2 * m.per_node) * m.gap +
              6 * blocks * m.copy + (m.ranks - 1) * m.wire;
     },
     [](const Model& m) {
       const double blocks = std::max(m.ranks, m.per_node * m.per_node);
       return m.per_node > 1 && m.problem.has_equal_blocks &&
              blocks * static_cast<double>(m.problem.bytes) <= 4 * largest_bundle;
     }},

    {Pattern::reduce, Algorithm::binomial, whole_in_each_step},
    {Pattern::reduce, Algorithm::two_trees,
     [](const Model& m) { return m.pipeline(m.depth_of(Algorithm::two_trees)) + m.copy; },
     [](const Model& m) { return m.problem.commutes && can_pipeline(m); }},

    {Pattern::allreduce, Algorithm::recursive_doubling, doubling},
    {Pattern::allreduce, Algorithm::rabenseifner,
     [](const Model& m) { return 2 * m.steps * m.latency + (m.others + m.pairing) * (2 * m.wire + m.copy); }},
    {Pattern::allreduce, Algorithm::recursive_halving,
     [](const Model& m) { return 2 * m.steps * m.latency + m.others * (2 * m.wire + m.copy); }, commutes},

    {Pattern::reduce_scatter, Algorithm::pairwise,
     [](const Model& m) { return (m.ranks - 1) * (m.latency + m.largest() * (m.wire + m.copy)); },
     [](const Model& m) { return m.problem.commutes || m.ranks == 2; }},
    {Pattern::reduce_scatter, Algorithm::recursive_halving,
     [](const Model& m) { return m.steps * m.latency + m.in_runs() * (m.wire + m.copy) + m.copy; }, commutes},
    {Pattern::reduce_scatter, Algorithm::recursive_doubling, doubling},
    {Pattern::reduce_scatter, Algorithm::rabenseifner,
     [](const Model& m) { return 2 * m.steps * m.latency + (m.others + m.pairing) * (2 * m.wire + m.copy); }},

    {Pattern::scan, Algorithm::recursive_doubling, whole_in_each_step},
    {Pattern::scan, Algorithm::chain, [](const Model& m) { return m.pipeline(m.depth_of(Algorithm::chain)) + m.copy; },
     can_pipeline},
};

const char* pattern_name(const Row& row) { return pattern_names.at(static_cast<int>(row.pattern)); }
const char* algorithm_name(const Row& row) { return algorithm_names.at(static_cast<int>(row.algorithm)); }

const Row& row_named(const std::string& entry) {
  std::string known;
  for (const Row& row : table) {
    if (entry == text("{}={}", pattern_name(row), algorithm_name(row))) return row;
    if (entry.starts_with(text("{}=", pattern_name(row)))) known += text(", {}", algorithm_name(row));
  }
  if (!known.empty())
    fail(ErrorClass::other, "{} has \"{}\", but the algorithms of that collective are {}", settings::algorithms.name,
         entry, known.substr(2));
  for (const char* name : pattern_names) known += text(", {}", name);
  fail(ErrorClass::other, "{} has \"{}\", but each entry must be COLLECTIVE=ALGORITHM, for one of {}",
       settings::algorithms.name, entry, known.substr(2));
}

using Overrides = std::array<const Row*, pattern_names.size()>;

Overrides read_overrides() {
  Overrides rows{};
  std::string setting = settings::algorithms.text();
  std::erase(setting, ' ');
  std::ranges::transform(setting, setting.begin(), [](unsigned char letter) { return std::tolower(letter); });
  std::istringstream entries(setting);
  for (std::string entry; std::getline(entries, entry, ',');)
    if (const Row* row = entry.empty() ? nullptr : &row_named(entry)) rows.at(static_cast<int>(row->pattern)) = row;
  return rows;
}

// Once for each algorithm, team size and power of two of the bytes.
void show(const Row& row, const Model& model, const Team& whole) {
  static std::mutex mutex;
  static std::set<std::tuple<const Row*, double, int>> shown;
  const std::lock_guard lock(mutex);
  if (!shown.emplace(&row, model.ranks, std::bit_width(static_cast<std::uint64_t>(model.problem.bytes))).second) return;
  const std::string who = model.ranks == whole.size()
                              ? "ranks"
                              : text("nodes, each with {} of {} ranks at work", model.problem.rails, whole.size());
  std::fputs(text("weft: {} of {} bytes among {} {}: {}\n", pattern_name(row), model.problem.bytes, model.ranks, who,
                  algorithm_name(row))
                 .c_str(),
             stderr);
}

}  // namespace

Choice choose(Call call, const Problem& problem) {
  static const Overrides overrides = read_overrides();
  static const bool is_shown = settings::show_algorithms.enabled();
  const Model model(call.team, problem);
  const Row* chosen = overrides.at(static_cast<int>(problem.pattern));
  if (!chosen || !chosen->applies(model)) {
    double least = INFINITY;
    for (const Row& row : table) {
      const double time = row.pattern == problem.pattern && row.applies(model) ? row.time(model) : INFINITY;
      if (time < least) std::tie(chosen, least) = std::pair(&row, time);
    }
  }
  if (is_shown && call.run.team->rank() == 0) show(*chosen, model, *call.run.team);
  return {chosen->algorithm, model.segment_size(chosen->algorithm)};
}

// Each should have enough that its rounds are lost in its bytes.
int count_leaders(Team& team, std::int64_t bytes) {
  constexpr int most_leaders = 8, latencies_of_a_share = 8;
  const transport::Costs costs = costs_for(team);
  const double shares = static_cast<double>(bytes) * costs.byte / (latencies_of_a_share * costs.latency);
  return static_cast<int>(std::clamp<double>(shares, 1, std::min(team.node_map().smallest_node, most_leaders)));
}

void check_chosen_algorithms() { read_overrides(); }

}  // namespace weft::collective
