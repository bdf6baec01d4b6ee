#include "doctor/links.hpp"

#include <map>

#include "base/units.hpp"
#include "base/wording.hpp"
#include "doctor/ping_pong.hpp"

namespace weft::doctor {
namespace {

constexpr int most_rounds = 32;
constexpr std::int64_t small_size = 8, large_size = MiB;
// A host is slow if its typical link is this much worse than the job's.
constexpr std::int64_t slow_factor = 4;

Link try_link(messaging::Engine& engine, int peer, std::string& trouble) try {
  const std::int64_t latency = play_ping_pong(engine, peer, 0, small_size, 30, trouble).best;
  const std::int64_t time = play_ping_pong(engine, peer, 0, large_size, 4, trouble).best;
  return {.nanoseconds = latency, .bytes_per_second = large_size * 1'000'000'000 / time};
} catch (const Error& error) {
  return {.failure = error.what()};
}

std::int64_t median(const std::vector<const Link*>& links, std::int64_t Link::*field) {
  std::vector<std::int64_t> values;
  values.reserve(links.size());
  for (const Link* link : links) values.push_back(link->*field);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::string typical_speed(const std::vector<const Link*>& links) {
  return text("{:.1f} us and {} MB/s", static_cast<double>(median(links, &Link::nanoseconds)) / 1e3,
              median(links, &Link::bytes_per_second) / 1'000'000);
}

}  // namespace

// In each round the nodes whose numbers add up to it are a pair. A fence keeps a dead link from delaying the next
// round's.
std::vector<Link> try_links(messaging::Engine& engine, bootstrap::Launcher& launcher,
                            const std::function<std::string(int)>& host_of, std::string& trouble) {
  const transport::Placement& placement = engine.node().placement();
  const int nodes = placement.node_count(), own = placement.own_node();
  std::vector<Link> links;
  for (int round = 0; nodes > 1 && round < std::min(nodes, most_rounds); ++round) {
    launcher.fence();
    const int other = (round - own + nodes) % nodes;
    if (!placement.is_leader() || other == own) continue;
    Link link = try_link(engine, placement.leader_of(other), trouble);
    link.from = host_of(own);
    link.to = host_of(other);
    if (own < other) links.push_back(std::move(link));
  }
  return links;
}

void judge_links(Examination& job) {
  std::vector<const Link*> working;
  std::map<std::string, std::vector<const Link*>> working_at, failed_at;
  for (const Link& link : job.links) {
    if (link.failure.empty()) working.push_back(&link);
    for (const std::string& host : {link.from, link.to})
      (link.failure.empty() ? working_at : failed_at)[host].push_back(&link);
  }
  if (!working.empty())
    job.findings.push_back({"links", Verdict::ok,
                            text("{} of {} work, typically at {}", working.size(),
                                 counted(std::ssize(job.links), "tested link"), typical_speed(working))});
  if (!failed_at.empty()) {
    const auto& [host, links] =
        *std::ranges::max_element(failed_at, {}, [](const auto& entry) { return entry.second.size(); });
    const Link& first = *links[0];
    job.findings.push_back(
        {"links", Verdict::fatal,
         text("{} failed, {} of them at {}. Between {} and {}: {}", job.links.size() - working.size(), links.size(),
              host, first.from, first.to, first.failure),
         "Check the cables and the firewall there, or leave the host out."});
    if (links.size() > 1) job.odd_hosts.push_back(host);
  }
  // The job's better half is the measure, since in a small job one host has half the links.
  std::ranges::sort(working, {}, &Link::nanoseconds);
  const std::vector<const Link*> better(working.begin(), working.begin() + (std::ssize(working) + 1) / 2);
  for (const auto& [host, links] : working_at) {
    const auto is_slow = [latency = median(better, &Link::nanoseconds),
                          rate = median(better, &Link::bytes_per_second)](const Link* link) {
      return link->nanoseconds > slow_factor * latency || link->bytes_per_second * slow_factor < rate;
    };
    if (links.size() < 2 || !std::ranges::all_of(links, is_slow)) continue;
    job.findings.push_back({"links", Verdict::problem,
                            text("all links of {} are slow, typically {}", host, typical_speed(links)),
                            "Check its card and its load, or leave it out."});
    job.odd_hosts.push_back(host);
  }
}

}  // namespace weft::doctor
