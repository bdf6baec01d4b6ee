#include "status/picture.hpp"

#include <map>
#include <span>

#include "common/words.hpp"
#include "diagnosis/places.hpp"
#include "status/causes.hpp"
#include "status/groups.hpp"
#include "status/phrases.hpp"

namespace weft::tools {
namespace {

using diagnosis::WaitingThread;

constexpr size_t most_places = 8, most_lines_in_place = 3;

struct Waiter {
  const diagnosis::Standing* standing;
  const WaitingThread* thread;
};
using Waiters = std::vector<Waiter>;

std::vector<int> ranks_of(std::span<const Waiters> groups) {
  std::vector<int> ranks;
  for (const Waiters& group : groups)
    for (const Waiter& waiter : group) ranks.push_back(waiter.standing->rank);
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

std::string subject(std::span<const Waiters> groups, const char* singular, const char* plural) {
  const std::vector<int> ranks = ranks_of(groups);
  return text("{} {}", ranks_in_words(ranks), ranks.size() == 1 ? singular : plural);
}

std::string place_key(const Waiter& waiter) { return waiter.thread->call + Coder::encode(waiter.thread->frames); }

std::string needs_in_words(const Waiter& waiter) {
  const WaitingThread& thread = *waiter.thread;
  Words needs;
  for (const diagnosis::Lack& lack : thread.lacks) needs.push_back(lack_in_words(lack));
  if (thread.need_count > needs.size()) needs.push_back(text("{} more", thread.need_count - needs.size()));
  const std::string& way_out = waiter.standing->way_out;
  return (needs.empty() ? "other ranks" : join(needs, ", or ")) + (way_out.empty() ? "" : "; " + way_out);
}

// Within a collective, ranks wait for each other by its algorithm. What matters is who has not come.
Waiters without_inner_waits(const Waiters& place) {
  std::map<int, const diagnosis::Need*> in_collective;
  for (const Waiter& waiter : place)
    if (const auto& lacks = waiter.thread->lacks;
        lacks.size() == 1 && lacks[0].need.kind == diagnosis::Need::Kind::collective)
      in_collective[waiter.standing->rank] = &lacks[0].need;
  Waiters outer = place;
  std::erase_if(outer, [&](const Waiter& waiter) {
    const auto own = in_collective.find(waiter.standing->rank);
    const auto peer = own == in_collective.end() ? own : in_collective.find(own->second->peer);
    return peer != in_collective.end() && peer->second->context == own->second->context &&
           peer->second->signature == own->second->signature;
  });
  return outer.empty() ? place : outer;
}

std::string draw_place(const Waiters& place, const diagnosis::Places& places) {
  const WaitingThread& thread = *place[0].thread;
  std::string lines = text("  {} in {}, called at {}\n", subject({&place, 1}, "is", "are"), thread.call,
                           places.describe(thread.frames));
  const std::vector<Waiters> groups = group_by(without_inner_waits(place), needs_in_words);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i == most_lines_in_place && i + 1 < groups.size())
      return lines + text("    {} likewise\n", subject(std::span(groups).subspan(i), "waits", "wait"));
    lines += text("    {} for {}\n", subject({&groups[i], 1}, "waits", "wait"), needs_in_words(groups[i][0]));
  }
  return lines;
}

}  // namespace

std::string draw_picture(const std::vector<diagnosis::Standing>& ranks) {
  Waiters waiters;
  for (const diagnosis::Standing& standing : ranks)
    for (const WaitingThread& thread : standing.waiting) waiters.push_back({&standing, &thread});
  const std::vector<Waiters> groups = group_by(waiters, place_key);
  const diagnosis::Places places;
  std::string lines;
  for (size_t i = 0; i < std::min(groups.size(), most_places); ++i) lines += draw_place(groups[i], places);
  if (groups.size() > most_places)
    lines += text("  {} in {}\n", subject(std::span(groups).subspan(most_places), "waits", "wait"),
                  counted(std::int64_t(groups.size() - most_places), "other place"));
  for (const std::string& cause : find_causes(ranks)) lines += text("  {}\n", cause);
  return lines;
}

}  // namespace weft::tools
