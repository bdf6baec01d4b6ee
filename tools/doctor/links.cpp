#include "doctor/links.hpp"

#include <map>

#include "base/units.hpp"
#include "base/wording.hpp"

namespace weft::doctor {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_rounds = 32;
constexpr std::chrono::seconds time_for_link(10);
constexpr std::int64_t small_size = 8, large_size = MiB;
// A host is slow if its typical link is this much worse than the job's.
constexpr std::int64_t slow_factor = 4;

// One side of a game of ping-pong.
class Player {
 public:
  Player(messaging::Engine& engine, int peer, std::string& trouble)
      : engine_(engine), lane_(engine.open_lane({})), peer_(peer), trouble_(trouble) {}

  // The best time for one way, in nanoseconds.
  std::int64_t play(std::int64_t size, int games) {
    Clock::duration best = Clock::duration::max();
    for (int game = 0; game < games; ++game) {
      for (std::int64_t i = 0; i < size; ++i) sent_[i] = static_cast<char>(i / 3 + game);
      const Clock::time_point start = Clock::now();
      const bool serves = engine_.self() < peer_;
      if (serves) send(size);
      lane_.start(
          receive_.emplace(messaging::Envelope(0, peer_, 0), datatype::Buffer::contiguous(received_.data(), size)));
      wait_for(*receive_);
      if (!serves) send(size);
      best = std::min(best, Clock::now() - start);
      if (!std::equal(sent_.begin(), sent_.begin() + size, received_.begin()))
        fail(ErrorClass::other, "wrong bytes arrived");
    }
    return std::chrono::nanoseconds(best).count() / 2;
  }

 private:
  void send(std::int64_t size) {
    lane_.start(send_.emplace(peer_, messaging::Envelope(0, engine_.self(), 0),
                              datatype::Buffer::contiguous(sent_.data(), size)));
    wait_for(*send_);
  }

  void wait_for(const messaging::Completion& operation) {
    while (!operation.is_done()) {
      engine_.poll({});
      if (!trouble_.empty()) throw Error(ErrorClass::other, std::exchange(trouble_, ""));
      if (Clock::now() > deadline_) fail(ErrorClass::other, "no answer in {} s", time_for_link.count());
    }
  }

  messaging::Engine& engine_;
  messaging::Lane& lane_;
  const int peer_;
  std::string& trouble_;
  const Clock::time_point deadline_ = Clock::now() + time_for_link;
  std::vector<char> sent_ = std::vector<char>(large_size), received_ = sent_;
  std::optional<messaging::Send> send_;
  std::optional<messaging::Receive> receive_;
};

Link try_link(messaging::Engine& engine, int peer, std::string& trouble) {
  auto player = std::make_unique<Player>(engine, peer, trouble);
  try {
    const std::int64_t latency = player->play(small_size, 30);
    return {.nanoseconds = latency, .bytes_per_second = large_size * 1'000'000'000 / player->play(large_size, 4)};
  } catch (const Error& error) {
    // The lane still refers to its messages.
    std::ignore = player.release();
    return {.failure = error.what()};
  }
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
