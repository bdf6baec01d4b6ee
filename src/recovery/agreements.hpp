// Agreement among the survivors, by Herault and others' early returning algorithm, in 2 log2(P) steps.
//
// Contributions are combined up a binary tree, and the root's decision comes down it. A process's parent is its nearest
// ancestor that lives, or else the first process that does. When its parent changes, a process reports again, with the
// decision if it has one. So it keeps its last decision after it has returned.
//
// All survivors decide alike. A process contributes only while none below it has decided, and from then on they can
// learn a decision only through it, since letters from failed processes are ignored. So a new root either hears the
// old decision, or decides when no survivor has.
#pragma once

#include <set>

#include "recovery/post.hpp"
#include "recovery/roster.hpp"

namespace weft::recovery {

// Places are those of the roster, in rising order.
struct Ballot {
  void merge(const Ballot& other);

  std::vector<int> flags{-1, -1};      // the bitwise and, within each group
  std::uint64_t context = UINT64_MAX;  // the least
  std::vector<int> failed;             // as far as any knew
  std::vector<int> acknowledged;       // by all
};

struct Verdict {
  std::atomic<bool> is_decided = false;
  std::atomic<int> awaited = messaging::any;  // a peer, for a diagnosis
  Ballot decision;
};

class Agreements {
 public:
  // A series of agreements, and a number in it. Each begins when the one before has been decided.
  using Name = std::pair<std::uint64_t, std::uint64_t>;

  Agreements(messaging::Engine& engine, Post& post) : engine_(engine), post_(post) {}

  std::shared_ptr<const Verdict> start(Name name, const Roster& roster, const Ballot& own);
  void take(const Post::Letter& letter);
  // After letters or failures.
  void advance();

 private:
  struct Agreement {
    std::optional<Roster> roster;  // once this process has joined
    Ballot ballot;                 // its own, and those that have come
    bool has_ballot = false;
    std::set<int> contributors;  // peers
    std::optional<Ballot> heard_decision;
    std::optional<int> told_parent;
    const std::shared_ptr<Verdict> verdict = std::make_shared<Verdict>();
  };

  static void add(Agreement& agreement, const Ballot& ballot);
  void advance(Name name, Agreement& agreement);
  bool contribute(Name name, Agreement& agreement, std::optional<int> parent);
  void send(int peer, Subject subject, Name name, const Ballot& ballot);
  bool lives(const Roster& roster, int place) const { return !engine_.failures().has(roster[place]); }
  std::optional<int> parent_in(const Roster& roster) const;
  void find_living(const Roster& roster, std::int64_t top, std::vector<int>& peers) const;

  messaging::Engine& engine_;
  Post& post_;
  std::map<Name, Agreement> agreements_;
};

}  // namespace weft::recovery
