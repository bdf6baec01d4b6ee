#include "base/cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace weft {
namespace {

// Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has a file for each, and -1 for no quota.
double quota_in(const std::string& folder) {
  double quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period) && std::ifstream(folder + "/cpu.cfs_quota_us") >> quota)
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

double cgroup_cpu_limit() {
  double limit = INFINITY;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // Every ancestor's quota applies too.
    for (std::size_t end = path.size(); end != std::string::npos;
         end = end ? path.rfind('/', end - 1) : std::string::npos)
      limit = std::min(limit, quota_in("/sys/fs/cgroup/" + controllers + path.substr(0, end)));
  }
  return limit;
}

}  // namespace weft
