// Chooses among the algorithms that send messages, by the time that a simple model gives each.
//
// The choice depends only on what all of a team's ranks know alike. WEFT_ALGORITHMS overrides it where the named
// algorithm applies, and WEFT_SHOW_ALGORITHMS prints it.
#pragma once

#include "collective/team.hpp"

namespace weft::collective {

enum class Pattern { bcast, gather, scatter, allgather, alltoall, reduce, allreduce, reduce_scatter, scan };

enum class Algorithm {
  binomial,
  bruck,
  by_node,
  chain,
  linear,
  pairwise,
  rabenseifner,
  recursive_doubling,
  recursive_halving,
  ring,
  scatter_allgather,
  two_trees,
};

struct Problem {
  Pattern pattern;
  // Of one block for a gather, a scatter and an all-to-all, and otherwise of all the data.
  std::int64_t bytes;
  bool has_equal_blocks = true;
  bool commutes = true;
  int rails = 1;                  // how many teams like this one use each node's link at once
  std::int64_t largest_part = 0;  // of any member, in an allgather or a reduce-scatter
};

struct Choice {
  Algorithm algorithm;
  std::int64_t segment_size;  // for one that is pipelined
};

Choice choose(Call call, const Problem& problem);
// How many of each node's ranks share the work of a reduction between nodes.
int count_leaders(Team& team, std::int64_t bytes);
// Fails if WEFT_ALGORITHMS names what does not exist.
void check_chosen_algorithms();

}  // namespace weft::collective
