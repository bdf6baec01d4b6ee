// Why a job lost time. docs/profiling.md gives the rules.
#pragma once

#include "profile/summary.hpp"

namespace weft::profile {

struct Finding {
  std::string cause;  // such as "late_sender"
  double share = 0;   // of the job's time
  std::string advice;
  std::optional<int> slow_rank;
};

// The costliest first, and none for a healthy job.
std::vector<Finding> find_causes(const Summary& job, const std::vector<Site>& sites);

// One sentence on where the time went.
std::string overview_of(const Summary& job);

}  // namespace weft::profile
