// A rank's place in a binomial tree over a team.
#pragma once

#include <bit>

#include "collective/team.hpp"

namespace weft::collective {

// Places count round the team from the root. A subtree is a run of places: its top, and then its children's subtrees.
struct BinomialTree {
  BinomialTree(const Team& team, int root)
      : members(team.members()),
        root(root),
        size(team.size()),
        place((team.rank() - root + size) % size),
        span(place == 0 ? static_cast<int>(std::bit_ceil<unsigned>(size)) : place & -place) {}

  int rank_at(int other) const { return (root + other) % size; }
  int peer_at(int other) const { return members[rank_at(other)]; }
  int parent() const { return peer_at(place - span); }
  int end() const { return std::min(size, place + span); }

  // Calls `visit(peer, first, end)` with each child and its subtree's places, the largest first.
  template <class Visit>
  void for_each_child(Visit visit) const {
    for (int distance = span / 2; distance > 0; distance /= 2)
      if (const int child = place + distance; child < size)
        visit(peer_at(child), child, std::min(size, child + distance));
  }

  const PeerList& members;
  const int root, size, place, span;
};

}  // namespace weft::collective
