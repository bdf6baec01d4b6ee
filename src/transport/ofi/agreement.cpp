#include "transport/ofi/agreement.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/hex.hpp"
#include "base/host.hpp"
#include "base/random.hpp"
#include "transport/ofi/address_probe.hpp"
#include "transport/ofi/gpu_place.hpp"
#include "transport/ofi/sysfs.hpp"

namespace weft::transport::ofi {
namespace {

constexpr std::chrono::seconds probe_limit(10);

template <class T>
void put_value(bootstrap::Launcher& launcher, const char* key, const T& value) {
  launcher.put(key, to_hex(Coder::encode(value)));
}

template <class T>
T get_value(bootstrap::Launcher& launcher, int rank, const char* key) {
  return Coder::decode<T>(from_hex(launcher.get(rank, key)));
}

// What a node has to offer.
struct NodeReport {
  std::string host, library, problems;
  int major_version = 0;
  std::vector<Inspection> providers;  // the usable ones, the best first
  std::vector<Seat> seats;            // of its ranks, if it has several cards

  const Inspection* find(const std::string& provider) const {
    const auto found = std::ranges::find(providers, provider, &Inspection::provider);
    return found == providers.end() ? nullptr : &*found;
  }
};

void code_fields(Coder& code, NodeReport& it) {
  code(it.host, it.library, it.problems, it.major_version, it.providers, it.seats);
}

NodeReport get_report(bootstrap::Launcher& launcher, int rank) {
  return get_value<NodeReport>(launcher, rank, "report");
}

bool has_several_cards() { return fast_cards().size() > 1; }

NodeReport make_report(bootstrap::Launcher& launcher, const Placement& placement, const Providers& providers) {
  NodeReport report{host_name(), providers.library().path(), "", providers.library().major_version()};
  for (const std::string& name : providers.usable(report.problems)) report.providers.push_back(providers.inspect(name));
  if (has_several_cards())
    for (const int rank : placement.local_ranks()) report.seats.push_back(get_value<Seat>(launcher, rank, "seat"));
  return report;
}

// Versions 1 and 2 claim one protocol, but hang on each other's large messages.
void require_same_version(const NodeReport& first, const NodeReport& other) {
  if (first.major_version != other.major_version)
    fail(ErrorClass::other,
         "{} has version {} of libfabric ({}) but {} has version {} ({}). Name one file for all in {}", first.host,
         first.major_version, first.library, other.host, other.major_version, other.library, settings::libfabric.name);
}

// A network of the first node, as long as every other node has one of its kind.
struct Candidate {
  std::string provider;
  NetworkName network;
  bool needs_router = false;
  bool emulates_rdma = false;  // on any node, since all must use the same protocols

  // Returns false if the node has nothing of the kind.
  bool extend_to(const NodeReport& node) {
    const Inspection* const inspection = node.find(provider);
    if (!inspection) return false;
    emulates_rdma |= inspection->emulates_rdma;
    needs_router |= std::ranges::count(inspection->networks, network) == 0;
    return std::ranges::count(inspection->networks, network.kind, &NetworkName::kind) > 0;
  }
};

void code_fields(Coder& code, Candidate& it) { code(it.provider, it.network, it.emulates_rdma); }

// Why the node keeps the job from the best provider that it, or the nodes before it, could have had. Empty if nothing.
std::string obstacle_at(const NodeReport& node, const std::string& best_before, const std::string& best_now) {
  if (!node.problems.empty()) return text("on {}, {}", node.host, node.problems);
  if (best_now != best_before && !node.find(best_before)) return text("{} lacks {}", node.host, best_before);
  if (best_now != best_before)
    return text("{} has {} only on another network, or with other settings", node.host, best_before);
  if (!node.providers.empty() && !uses_ip(node.providers[0].provider) && uses_ip(best_now))
    return text("only some nodes, such as {}, have {}", node.host, node.providers[0].provider);
  return {};
}

Candidate choose_network(bootstrap::Launcher& launcher, const Placement& placement) {
  const NodeReport first = get_report(launcher, 0);
  std::vector<Candidate> common;
  for (const Inspection& inspection : first.providers)
    for (const NetworkName& network : inspection.networks) common.push_back({inspection.provider, network});
  const auto best = [&] { return common.empty() ? std::string() : common[0].provider; };
  const char* const chosen = std::getenv("FI_PROVIDER");
  std::string obstacle;  // to the use of fast hardware
  for (int node = 0; node < placement.node_count(); ++node) {
    const NodeReport report = get_report(launcher, placement.leader_of(node));
    require_same_version(first, report);
    const std::string best_before = best();
    std::vector<Candidate> remaining;
    for (Candidate& candidate : common)
      if (candidate.extend_to(report)) remaining.push_back(candidate);
    common = std::move(remaining);
    if (obstacle.empty()) obstacle = obstacle_at(report, best_before, best());
    if (common.empty())
      fail(ErrorClass::other, "libfabric has no usable provider{} that {} shares with the other nodes{}",
           chosen ? text(" within FI_PROVIDER={}", chosen) : "", report.host, obstacle.empty() ? "" : ": " + obstacle);
  }
  if (uses_ip(best()) && !obstacle.empty() && !chosen)
    std::fputs(text("weft: this job uses the slow provider {}: {}. Set FI_PROVIDER to accept that silently.\n", best(),
                    obstacle)
                   .c_str(),
               stderr);
  // A subnet that all nodes are on is surer than a router.
  return std::ranges::min(common, {},
                          [&](const Candidate& it) { return std::pair(it.provider != best(), it.needs_router); });
}

std::string probe_own_address(bootstrap::Launcher& launcher, const Placement& placement, const AddressProbe& probe) {
  const int nodes = placement.node_count();
  const int next = placement.leader_of((placement.own_node() + 1) % nodes);
  const int previous = placement.leader_of((placement.own_node() + nodes - 1) % nodes);
  const auto host_of = [&](int rank) { return get_report(launcher, rank).host; };
  const AddressProbe::Result result = probe.run(launcher.get(next, "invitation"), probe_limit);
  if (!result.failures.empty())
    fail(ErrorClass::other,
         "cannot reach rank {} on {} at any of its addresses: {}. Check the firewall, or name an interface in "
         "FI_TCP_IFACE",
         next, host_of(next), result.failures);
  if (!result.own_address)
    fail(ErrorClass::other, "rank {} on {} has not reached this node at any of its addresses", previous,
         host_of(previous));
  return *result.own_address;
}

std::string agree_on_address(bootstrap::Launcher& launcher, const Placement& placement,
                             const std::vector<std::string>& addresses) {
  if (placement.node_count() == 1) return addresses[0];
  std::optional<AddressProbe> probe;
  if (placement.is_leader()) launcher.put("invitation", probe.emplace(addresses).invitation());
  launcher.fence();
  if (probe) put_value(launcher, "ip", probe_own_address(launcher, placement, *probe));
  launcher.fence();
  return get_value<std::string>(launcher, placement.local_ranks()[0], "ip");
}

// Only rank 0 gets the result.
std::optional<std::int64_t> find_lowest_verbs_limit(bootstrap::Launcher& launcher, const Placement& placement) {
  using Limit = std::optional<std::int64_t>;
  if (placement.node_count() == 1) return own_verbs_limit();
  if (placement.is_leader()) put_value(launcher, "limit", own_verbs_limit());
  launcher.fence();
  Limit lowest;
  for (int node = 0; placement.self() == 0 && node < placement.node_count(); ++node)
    if (const auto limit = get_value<Limit>(launcher, placement.leader_of(node), "limit"))
      lowest = std::min(*limit, lowest.value_or(*limit));
  return lowest;
}

}  // namespace

void code_fields(Coder& code, JobTerms& it) { code(it.key, it.shape.number, it.shape.verbs_limit); }

JobTerms agree_on_terms(bootstrap::Launcher& launcher, const Placement& placement) {
  if (has_several_cards()) put_value(launcher, "seat", Seat{own_numa_node(), own_gpu()});
  const std::optional<std::int64_t> verbs_limit = find_lowest_verbs_limit(launcher, placement);
  if (placement.self() == 0)
    put_value(launcher, "terms", JobTerms{random_number(), {.number = random_number(), .verbs_limit = verbs_limit}});
  launcher.fence();
  auto terms = get_value<JobTerms>(launcher, 0, "terms");
  terms.shape.size = placement.size();
  terms.shape.local_rank = placement.local_rank_of(placement.self());
  terms.shape.local_size = static_cast<int>(placement.local_ranks().size());
  return terms;
}

Choice agree_on_network(bootstrap::Launcher& launcher, const Placement& placement, const Providers& providers) {
  if (placement.is_leader()) put_value(launcher, "report", make_report(launcher, placement, providers));
  launcher.fence();
  if (placement.self() == 0) put_value(launcher, "network", choose_network(launcher, placement));
  launcher.fence();
  const auto chosen = get_value<Candidate>(launcher, 0, "network");
  if (uses_ip(chosen.provider)) {
    const std::vector<std::string> addresses = providers.ip_addresses(chosen.provider, placement.node_count() > 1);
    return {&providers.at_ip_address(chosen.provider, agree_on_address(launcher, placement, addresses))};
  }
  NodeReport report = get_report(launcher, placement.local_ranks()[0]);
  const Inspection& inspection = *report.find(chosen.provider);
  const std::vector<Card> cards = cards_on(providers.cards_of(inspection), chosen.network);
  if (cards.empty())
    fail(ErrorClass::other, "{} has no card of {} for this rank, though it has for the node's first",
         providers.library().path(), chosen.provider);
  report.seats.resize(placement.local_ranks().size());
  return {deal_card(cards, report.seats, placement.local_rank_of(placement.self())).info, inspection.is_limited,
          chosen.emulates_rdma};
}

}  // namespace weft::transport::ofi
