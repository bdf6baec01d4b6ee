// The measurements of a whole job, added up rank by rank. It grows with the ranks, and not with their pairs.
#pragma once

#include <map>

#include "profile/measurements.hpp"

namespace weft::profile {

struct Summary {
  struct Rank {
    std::string program, host;
    std::int64_t lifetime = 0;
    Tally in_mpi;
    std::int64_t waited_for = 0;  // by the others

    std::int64_t outside_mpi() const { return std::max<std::int64_t>(lifetime - in_mpi.time, 0); }
  };

  struct Function {
    Tally total;
    std::int64_t longest = -1;  // the most time that one rank has spent in it
    int longest_rank = 0;
  };

  explicit Summary(int rank_count);
  void add(int rank, const Measurements& measured);

  Tally total() const;
  // The rank that the others wait for, if one stands out.
  std::optional<int> slowest_rank() const;
  // The few things that matter most, in sentences.
  std::vector<std::string> findings() const;

  std::vector<Rank> ranks;
  std::map<std::string, Function> functions;
  std::map<std::string, Volume> communicators;
  std::vector<std::vector<Volume>> traffic;  // from a block of ranks, to a block
  std::vector<Volume> sizes;
  bool is_oversubscribed = false;
};

}  // namespace weft::profile
