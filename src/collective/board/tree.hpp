// The tree in which a wide team on one node combines small data.
#pragma once

#include <span>
#include <vector>

namespace weft::collective::on_board {

// `domains` has each member's NUMA node. A run of members in one has a subtree of its own, so a cache line crosses
// between two only once for each run. Every subtree is a run of ranks, and so the tree keeps their order.
inline std::vector<int> children_in_tree(int rank, std::span<const int> domains) {
  constexpr int radix = 8;
  const int size = static_cast<int>(domains.size());
  std::vector<int> starts, children;
  int run = 0;
  for (int member = 0; member < size; ++member) {
    if (member == 0 || domains[member] != domains[member - 1]) starts.push_back(member);
    if (member == rank) run = static_cast<int>(starts.size()) - 1;
  }
  const int runs = static_cast<int>(starts.size());
  starts.push_back(size);
  const auto add_children = [&](int place, int count, auto member_at) {
    for (int stride = 1; stride < count && place % (radix * stride) == 0; stride *= radix)
      for (int child = place + stride; child < count && child < place + radix * stride; child += stride)
        children.push_back(member_at(child));
  };
  add_children(rank - starts[run], starts[run + 1] - starts[run], [&](int place) { return starts[run] + place; });
  if (rank == starts[run]) add_children(run, runs, [&](int place) { return starts[place]; });
  return children;
}

}  // namespace weft::collective::on_board
