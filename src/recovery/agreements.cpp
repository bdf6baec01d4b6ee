#include "recovery/agreements.hpp"

#include <algorithm>

#include "base/coder.hpp"

namespace weft::recovery {

struct Note {
  std::uint64_t series, number;
  Ballot ballot;
};

void code_fields(Coder& code, Note& note) {
  Ballot& ballot = note.ballot;
  code(note.series, note.number, ballot.flags, ballot.context, ballot.failed, ballot.acknowledged);
}

void Ballot::merge(const Ballot& other) {
  std::ranges::transform(flags, other.flags, flags.begin(), std::bit_and());
  context = std::min(context, other.context);
  std::ranges::set_union(std::exchange(failed, {}), other.failed, std::back_inserter(failed));
  std::ranges::set_intersection(std::exchange(acknowledged, {}), other.acknowledged, std::back_inserter(acknowledged));
}

void Agreements::add(Agreement& agreement, const Ballot& ballot) {
  if (std::exchange(agreement.has_ballot, true))
    agreement.ballot.merge(ballot);
  else
    agreement.ballot = ballot;
}

std::shared_ptr<const Verdict> Agreements::start(Name name, const Roster& roster, const Ballot& own) {
  Agreement& agreement = agreements_[name];
  const std::shared_ptr<const Verdict> verdict = agreement.verdict;
  agreement.roster = roster;
  add(agreement, own);
  advance();
  return verdict;
}

void Agreements::send(int peer, Subject subject, Name name, const Ballot& ballot) {
  post_.send(peer, subject, Coder::encode(Note{name.first, name.second, ballot}));
}

void Agreements::take(const Post::Letter& letter) {
  const auto [series, number, ballot] = Coder::decode<Note>(letter.text);
  const Name name(series, number);
  // Once a later one is decided, every survivor has decided this one.
  for (auto later = agreements_.upper_bound(name); later != agreements_.end() && later->first.first == series; ++later)
    if (later->second.verdict->is_decided) return;
  Agreement& agreement = agreements_[name];
  if (letter.subject == Subject::decision) {
    agreement.heard_decision = ballot;
    // It may have come from below, and then the parent lacks it even if it has had a contribution.
    if (!agreement.verdict->is_decided && agreement.told_parent != letter.sender) agreement.told_parent.reset();
  } else if (agreement.verdict->is_decided) {
    send(letter.sender, Subject::decision, name, agreement.verdict->decision);
  } else {
    add(agreement, ballot);
    agreement.contributors.insert(letter.sender);
  }
}

void Agreements::advance() {
  for (auto next = agreements_.begin(); next != agreements_.end();) {
    auto& [name, agreement] = *next;
    const auto previous = agreements_.find({name.first, name.second - 1});
    if (agreement.roster && (previous == agreements_.end() || previous->second.verdict->is_decided))
      advance(name, agreement);
    const bool is_decided = agreement.verdict->is_decided;
    if (is_decided && previous != agreements_.end()) agreements_.erase(previous);
    next = is_decided && !engine_.failures().are_tolerated() ? agreements_.erase(next) : std::next(next);
  }
}

void Agreements::advance(Name name, Agreement& agreement) {
  const Roster& roster = *agreement.roster;
  Verdict& verdict = *agreement.verdict;
  if (!verdict.is_decided) {
    if (!agreement.heard_decision && !contribute(name, agreement, parent_in(roster))) return;
    verdict.decision = agreement.heard_decision.value_or(agreement.ballot);
    for (const int peer : std::exchange(agreement.contributors, {}))
      send(peer, Subject::decision, name, verdict.decision);
    for (const int place : verdict.decision.failed) engine_.give_up_on(roster[place]);
    verdict.is_decided = true;
    engine_.wake();
  }
  const std::optional<int> parent = parent_in(roster);
  if (parent && std::exchange(agreement.told_parent, parent) != parent)
    send(*parent, Subject::decision, name, verdict.decision);
}

// Returns whether this process is the root, and may decide.
bool Agreements::contribute(Name name, Agreement& agreement, std::optional<int> parent) {
  const Roster& roster = *agreement.roster;
  if (parent && agreement.told_parent == parent) return false;
  std::vector<int> children;
  for (const int side : {1, 2}) find_living(roster, std::int64_t{2} * roster.self() + side, children);
  if (!parent) find_living(roster, 0, children);
  for (const int child : children) {
    if (child == engine_.self() || agreement.contributors.contains(child)) continue;
    agreement.verdict->awaited = child;
    return false;
  }
  std::set<int> failed(agreement.ballot.failed.begin(), agreement.ballot.failed.end());
  for (const int peer : engine_.failures().peers())
    if (const auto place = roster.place_of(peer)) failed.insert(*place);
  agreement.ballot.failed.assign(failed.begin(), failed.end());
  if (!parent) return true;
  send(*parent, Subject::contribution, name, agreement.ballot);
  agreement.told_parent = parent;
  agreement.verdict->awaited = *parent;
  return false;
}

std::optional<int> Agreements::parent_in(const Roster& roster) const {
  for (int place = roster.self(); place > 0;)
    if (place = (place - 1) / 2; lives(roster, place)) return roster[place];
  for (int place = 0; place < roster.self(); ++place)
    if (lives(roster, place)) return roster[place];
  return std::nullopt;
}

// The topmost of a subtree's processes that live.
void Agreements::find_living(const Roster& roster, std::int64_t top, std::vector<int>& peers) const {
  if (top >= roster.size()) return;
  if (lives(roster, static_cast<int>(top))) return peers.push_back(roster[static_cast<int>(top)]);
  for (const int side : {1, 2}) find_living(roster, 2 * top + side, peers);
}

}  // namespace weft::recovery
