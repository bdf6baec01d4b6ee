#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/binding_policy.hpp"

namespace weft::tools {

inline constexpr size_t longest_host_name = 253;
// As many processes as Linux can have.
inline constexpr int most_ranks = 1 << 22;

inline int checked_rank_count(int64_t count) {
  if (count > most_ranks) stop(exit_status::usage, "{} ranks are more than the limit of {}", count, most_ranks);
  return static_cast<int>(count);
}

// A host that a job may use.
struct Host {
  std::string name;
  std::optional<int> slots;
  std::optional<int> most_slots;  // Even when ranks outnumber slots.
};

using Hosts = std::vector<Host>;

// One host's share of the job.
struct Share {
  std::string host;
  std::vector<int> ranks;
  std::string address;  // Where the host's agent waits, if a batch system has started it.
  // For each rank: how many were mapped to the host before it, and the cores that a rank file gives it.
  std::vector<int> slots;
  std::vector<std::vector<CoreRange>> listed_cores;
};

}  // namespace weft::tools
