#include "profile/summary.hpp"

#include <functional>

namespace weft::profile {
namespace {

// Less of the job's time than this is not worth a finding.
constexpr double notable_share = 0.05;
constexpr std::size_t small_message_bits = 8;
constexpr double many_messages_a_second = 20'000;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::string percent(std::int64_t part, std::int64_t whole) { return text("{:.0f}%", 100 * ratio(part, whole)); }

std::string duration(std::int64_t time) {
  return time >= 1'000'000'000 ? text("{:.1f} s", ratio(time, 1'000'000'000))
                               : text("{:.1f} ms", ratio(time, 1'000'000));
}

std::int64_t median_without(const Summary& job, int rank, const std::function<std::int64_t(const Summary::Rank&)>& of) {
  std::vector<std::int64_t> values;
  for (const Summary::Rank& each : job.ranks)
    if (&each != &job.ranks[rank]) values.push_back(of(each));
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

std::int64_t waiting_of(const Summary::Rank& rank) { return rank.in_mpi.waiting; }

std::int64_t lifetimes(const Summary& job) {
  std::int64_t sum = 0;
  for (const Summary::Rank& rank : job.ranks) sum += rank.lifetime;
  return sum;
}

std::string on_slowest_rank(const Summary& job) {
  const std::optional<int> number = job.slowest_rank();
  if (!number) return "";
  const Summary::Rank& rank = job.ranks[*number];
  return text(
      "Rank {} on {} holds the others up. It spent {} outside MPI, where a typical rank spent {}, and the others "
      "waited "
      "{} for it. Give it less work, or look at its host.",
      *number, rank.host, duration(rank.outside_mpi()),
      duration(median_without(job, *number, &Summary::Rank::outside_mpi)), duration(rank.waited_for));
}

std::string on_costliest_function(const Summary& job) {
  const auto found =
      std::ranges::max_element(job.functions, {}, [](const auto& entry) { return entry.second.total.time; });
  if (found == job.functions.end() || ratio(found->second.total.time, lifetimes(job)) < notable_share) return "";
  const Tally& tally = found->second.total;
  return text("{} takes the most, {} of all time. {} of that is waiting, so {}.", found->first,
              percent(tally.time, lifetimes(job)), percent(tally.waiting, tally.time),
              2 * tally.waiting > tally.time ? "balancing the work would gain the most"
                                             : "fewer calls or fewer bytes would gain the most");
}

std::string on_small_messages(const Summary& job) {
  std::int64_t all = 0, small = 0;
  for (std::size_t bits = 0; bits < job.sizes.size(); ++bits) {
    all += job.sizes[bits].messages;
    if (bits <= small_message_bits) small = all;
  }
  const double rate = 1e9 * ratio(small, lifetimes(job));
  if (2 * small < all || rate < many_messages_a_second) return "";
  return text(
      "{} of the messages have under {} bytes, and a rank sends {:.0f} of those a second. Combining them would save "
      "time.",
      percent(small, all), 1 << small_message_bits, rate);
}

}  // namespace

Summary::Summary(int rank_count) : ranks(rank_count) {
  const int blocks = ((rank_count - 1) >> block_bits(rank_count)) + 1;
  traffic.assign(blocks, std::vector<Volume>(blocks));
}

void Summary::add(int rank, const Measurements& measured) {
  Rank& own = ranks[rank];
  own.program = measured.program;
  own.host = measured.host;
  own.lifetime = measured.lifetime;
  is_oversubscribed |= measured.is_oversubscribed;
  for (std::size_t i = 0; i < measured.functions.size(); ++i) {
    const Tally& tally = measured.functions[i];
    if (tally.calls == 0) continue;
    Function& function = functions[measured.function_names[i]];
    function.total += tally;
    own.in_mpi += tally;
    if (tally.time > function.longest) function.longest = tally.time, function.longest_rank = rank;
  }
  for (std::size_t i = 0; i < measured.communicators.size(); ++i)
    if (measured.communicators[i].messages > 0)
      communicators[measured.communicator_names[i]] += measured.communicators[i];
  add_up(traffic[rank >> block_bits(static_cast<int>(ranks.size()))], measured.to_blocks);
  add_up(sizes, measured.sizes);
  for (const auto& [peer, time] : measured.waited_for)
    if (peer != rank && peer < std::ssize(ranks)) ranks[peer].waited_for += time;
}

Tally Summary::total() const {
  Tally sum;
  for (const Rank& rank : ranks) sum += rank.in_mpi;
  return sum;
}

// In a ring or a tree, ranks are waited for because they are waiting themselves. That part of the blame is not theirs.
std::optional<int> Summary::slowest_rank() const {
  if (ranks.size() < 2 || ratio(total().waiting, lifetimes(*this)) < notable_share) return std::nullopt;
  const std::int64_t longest_wait = waiting_of(*std::ranges::max_element(ranks, {}, waiting_of));
  const auto found = std::ranges::max_element(ranks, {}, [&](const Rank& rank) {
    return static_cast<double>(rank.waited_for) * (1 - ratio(waiting_of(rank), longest_wait));
  });
  const int rank = static_cast<int>(found - ranks.begin());
  const bool stands_out = found->waited_for > 0 && 2 * waiting_of(*found) < median_without(*this, rank, waiting_of);
  return stands_out ? std::optional(rank) : std::nullopt;
}

std::vector<std::string> Summary::findings() const {
  const Tally all = total();
  std::vector<std::string> sentences{
      text("The ranks spent {} of their time in MPI, and {} of that waiting for each other.",
           percent(all.time, lifetimes(*this)), percent(all.waiting, all.time)),
      on_slowest_rank(*this), on_costliest_function(*this), on_small_messages(*this),
      is_oversubscribed ? "A host has more ranks than CPUs, so the times include waiting for a CPU." : ""};
  std::erase(sentences, "");
  return sentences;
}

}  // namespace weft::profile
