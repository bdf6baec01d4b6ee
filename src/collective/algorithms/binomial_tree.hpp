// A place in a binomial tree.
#pragma once

#include <algorithm>
#include <bit>

namespace weft::collective {

// The tree is over the numbers below `size`, and places count round them from the root. A subtree is a run of places:
// its top, and then its children's subtrees.
struct BinomialTree {
  BinomialTree(int size, int own, int root)
      : root(root),
        size(size),
        place((own - root + size) % size),
        span(place == 0 ? static_cast<int>(std::bit_ceil<unsigned>(size)) : place & -place) {}

  int number_at(int other) const { return (root + other) % size; }
  int parent() const { return number_at(place - span); }
  int end() const { return std::min(size, place + span); }

  // Calls `visit(number, first, end)` with each child and its subtree's places, the largest first.
  template <class Visit>
  void for_each_child(Visit visit) const {
    for (int distance = span / 2; distance > 0; distance /= 2)
      if (const int child = place + distance; child < size)
        visit(number_at(child), child, std::min(size, child + distance));
  }

  const int root, size, place, span;
};

}  // namespace weft::collective
