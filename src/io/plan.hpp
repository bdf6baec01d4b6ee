// How a file is best accessed, given its file system, its ranks' places and the hints. All ranks make the same plan.
#pragma once

#include "collective/team.hpp"
#include "io/hints.hpp"
#include "io/storage.hpp"

namespace weft::io {

// A collective access as a whole.
struct Demand {
  bool is_read;
  std::int64_t bytes, blocks;
  std::int64_t spans;   // the sum of each rank's distance from its first byte to its last
  std::int64_t extent;  // the distance from the first of all bytes to the last
};

struct Plan {
  Plan(const collective::Team& team, const Geometry& geometry, const Hints& hints);

  // Such blocks gain nothing from being gathered.
  bool is_long(std::int64_t block) const;
  bool gains_from_aggregators(const Demand& demand) const;
  // The keys and values that MPI_File_get_info shows.
  std::vector<std::pair<std::string, std::string>> describe() const;

  Geometry geometry;
  Hints hints;
  // Of the file's ranks.
  bool is_on_one_node, is_whole_job;
  // Whether one kernel's page cache serves all ranks, so that a system call is cheap.
  bool is_local;
  // The file is cut into windows of this size, which go to the aggregators in turn. It also bounds other buffers.
  std::int64_t window_size;
  std::vector<int> aggregators;
  // The bytes that could be read for the price of one more system call.
  std::int64_t call_cost;
};

}  // namespace weft::io
