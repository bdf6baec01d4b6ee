#include "doctor/timings.hpp"

#include "base/units.hpp"
#include "base/wording.hpp"
#include "doctor/ping_pong.hpp"

namespace weft::doctor {
namespace {

constexpr char at_once[] = "all pairs at once";

// The links' games have the tag 0.
enum Tag { within_host = 1, between_hosts, all_pairs };

int rallies_for(std::int64_t size) { return static_cast<int>(std::clamp<std::int64_t>(8 * MiB / size, 7, 101)); }

}  // namespace

std::vector<Timing> time_messages(messaging::Engine& engine, bootstrap::Launcher& launcher, std::string& trouble) {
  const transport::Placement& placement = engine.node().placement();
  const int self = placement.self();
  std::vector<Timing> timings;
  // The ranks that have no part sleep in the next fence, and so leave their cores to those that have.
  const auto play = [&](const char* path, Tag tag, int low, int high, std::initializer_list<std::int64_t> sizes) {
    launcher.fence();
    if (high >= placement.size() || (self != low && self != high)) return;
    try {
      for (const std::int64_t size : sizes) {
        const Times times = play_ping_pong(engine, low + high - self, tag, size, rallies_for(size), trouble);
        if (self == low) timings.push_back({path, size, times.median});
      }
    } catch (const Error& error) {
      timings.push_back({.path = path, .failure = text("between ranks {} and {}: {}", low, high, error.what())});
    }
  };
  // The job's size if there is none.
  const auto first_partner = [&](bool is_on_same_host) {
    int rank = 1;
    while (rank < placement.size() && (placement.node_of(rank) == placement.node_of(0)) != is_on_same_host) ++rank;
    return rank;
  };
  const std::initializer_list<std::int64_t> sweep{8, KiB, 64 * KiB, MiB, 16 * MiB};
  play("within a host", within_host, 0, first_partner(true), sweep);
  play("between two hosts", between_hosts, 0, first_partner(false), sweep);
  // Each rank's partner is half the job away, and so usually on another host. That tries every rank's card.
  const int half = (placement.size() + 1) / 2;
  play(at_once, all_pairs, self % half, self % half + half, {MiB});
  return timings;
}

void add_timings(Examination& job, std::vector<Timing> of_ranks) {
  const auto has_failed = [](const Timing& timing) { return !timing.failure.empty(); };
  if (const auto first = std::ranges::find_if(of_ranks, has_failed); first != of_ranks.end())
    job.findings.push_back({"timings", Verdict::fatal, "a message failed " + first->failure,
                            "Check the hosts and the cards of those ranks, or leave them out."});
  std::erase_if(of_ranks, has_failed);
  std::vector<Timing> pairs;
  for (const Timing& timing : of_ranks) (timing.path == at_once ? pairs : job.timings).push_back(timing);
  if (pairs.size() < 2) return;
  std::ranges::sort(pairs, {}, &Timing::nanoseconds);
  for (const auto& [which, timing] : {std::pair{"median", pairs[pairs.size() / 2]}, {"slowest", pairs.back()}})
    job.timings.push_back({text("{} pairs at once, {}", pairs.size(), which), timing.bytes, timing.nanoseconds});
}

}  // namespace weft::doctor
