#include "status/causes.hpp"

#include <map>
#include <tuple>

#include "common/words.hpp"
#include "status/phrases.hpp"

namespace weft::tools {
namespace {

using diagnosis::Collective;
using diagnosis::Lack;
using diagnosis::Need;
using diagnosis::Signature;

// By rank.
using Lacks = std::multimap<int, const Lack*>;

bool is_finalizing(const Lack& lack) { return lack.need.signature.operation == Collective::finalize; }

std::string and_others(size_t count) {
  return count > 1 ? text(" The like holds for {}.", counted(std::int64_t(count) - 1, "other wait")) : "";
}

std::string on_near_misses(const Lacks& lacks) {
  std::string first;
  size_t count = 0;
  for (const auto& [rank, lack] : lacks) {
    if (!lack->near_miss || count++ > 0) continue;
    const diagnosis::Stray& stray = *lack->near_miss;
    const Need& need = lack->need;
    const std::string asked = stray.context != need.context
                                  ? "on " + communicator_in_words(lack->communicator, need.context)
                              : need.tag != diagnosis::any && stray.tag != need.tag ? text("for tag {}", need.tag)
                                                                                    : text("rank {}", need.peer);
    first = text("Near miss: rank {} has a message of {} bytes from rank {} with tag {} on {}, but asks {}.", rank,
                 stray.bytes, stray.peer, stray.tag, communicator_in_words(stray.communicator, stray.context), asked);
  }
  return first + and_others(count);
}

// A rank that needs nothing from a collective may be one call ahead, so each also tells its previous one.
std::string on_mismatch(const Lacks& lacks) {
  std::map<std::tuple<std::uint64_t, Need::Series, std::uint64_t>, std::pair<int, Signature>> calls;
  for (const bool is_previous : {true, false}) {
    for (const auto& [rank, lack] : lacks) {
      const Need& need = lack->need;
      if (need.kind != Need::Kind::collective || need.series == Need::Series::unnumbered) continue;
      if (is_previous ? need.number == 0 || need.series != Need::Series::blocking : is_finalizing(*lack)) continue;
      const Signature& own = is_previous ? need.previous : need.signature;
      const auto& [other, theirs] =
          calls.try_emplace({need.context, need.series, need.number - is_previous}, rank, own).first->second;
      if (theirs != own)
        return text("The collectives on {} do not match: rank {} called {} but rank {} called {}.",
                    communicator_in_words(lack->communicator, need.context), other, theirs.in_words(), rank,
                    own.in_words());
    }
  }
  return "";
}

const Lack* first_lack(const Lacks& lacks, int rank) {
  const auto found = lacks.lower_bound(rank);
  return found != lacks.end() && found->first == rank ? found->second : nullptr;
}

std::string on_mixed_forms(const Lacks& lacks) {
  for (const auto& [rank, lack] : lacks) {
    const Need& need = lack->need;
    const Lack* theirs = first_lack(lacks, need.peer);
    if (theirs && need.series == Need::Series::nonblocking && theirs->need.series == Need::Series::blocking &&
        theirs->need.context == need.context && theirs->need.signature.operation == need.signature.operation)
      return text("The collectives on {} do not match: rank {} called {} but rank {} called its nonblocking form.",
                  communicator_in_words(lack->communicator, need.context), need.peer, theirs->need.signature.in_words(),
                  rank);
  }
  return "";
}

std::string on_finalized_peers(const Lacks& lacks) {
  std::string first;
  size_t count = 0;
  for (const auto& [rank, lack] : lacks) {
    const Lack* theirs = first_lack(lacks, lack->need.peer);
    if (!is_finalizing(*lack) && theirs && is_finalizing(*theirs) && count++ == 0)
      first = text("Rank {} waits for rank {}, which has called MPI_Finalize.", rank, lack->need.peer);
  }
  return first + and_others(count);
}

std::vector<int> find_circle(const Lacks& lacks) {
  std::map<int, int> reached_from;
  for (const auto& entry : lacks) {
    std::vector<int> path;
    int rank = entry.first;
    for (const Lack* lack = nullptr;
         (lack = first_lack(lacks, rank)) && !is_finalizing(*lack) && reached_from.emplace(rank, entry.first).second;
         rank = lack->need.peer)
      path.push_back(rank);
    if (const auto start = std::ranges::find(path, rank); start != path.end()) return {start, path.end()};
  }
  return {};
}

std::string on_circle(const Lacks& lacks) {
  constexpr size_t most_shown = 6;
  const std::vector<int> circle = find_circle(lacks);
  if (circle.empty()) return "";
  Words steps;
  for (size_t i = 0; i < std::min(circle.size(), most_shown); ++i) steps.push_back(std::to_string(circle[i]));
  if (circle.size() > most_shown) steps.push_back(text("({} more)", circle.size() - most_shown));
  const bool all_send =
      std::ranges::all_of(circle, [&](int rank) { return first_lack(lacks, rank)->need.kind == Need::Kind::receiver; });
  return (circle.size() == 1
              ? text("Rank {} waits for itself.", circle[0])
              : text("These ranks wait for each other in a circle: {} -> {}.", join(steps, " -> "), circle[0])) +
         (all_send ? " A send may wait until it is received: use MPI_Sendrecv or MPI_Isend." : "");
}

}  // namespace

Words find_causes(const std::vector<diagnosis::Standing>& ranks) {
  Lacks lacks;
  for (const diagnosis::Standing& standing : ranks)
    for (const diagnosis::WaitingThread& thread : standing.waiting)
      for (const Lack& lack : thread.lacks) lacks.emplace(standing.rank, &lack);
  Words causes{on_near_misses(lacks), on_mismatch(lacks), on_mixed_forms(lacks), on_finalized_peers(lacks),
               on_circle(lacks)};
  std::erase(causes, "");
  return causes;
}

}  // namespace weft::tools
