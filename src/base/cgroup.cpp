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

// The number after `name` in a file of such lines, or zero.
double entry_in(const std::string& file, const std::string& name) {
  std::ifstream lines(file);
  double number = 0;
  for (std::string word; lines >> word && (word != name || !(lines >> number));) std::getline(lines, word);
  return number;
}

// Cached files count as used, but make way.
double headroom_in(const std::string& folder) {
  double limit = 0, used = 0;
  const std::string statistics = folder + "/memory.stat";
  if (std::ifstream(folder + "/memory.max") >> limit && std::ifstream(folder + "/memory.current") >> used)
    return limit - used + entry_in(statistics, "active_file") + entry_in(statistics, "inactive_file");
  if (std::ifstream(folder + "/memory.limit_in_bytes") >> limit &&
      std::ifstream(folder + "/memory.usage_in_bytes") >> used)
    return limit - used + entry_in(statistics, "total_active_file") + entry_in(statistics, "total_inactive_file");
  return INFINITY;
}

// The limits of the process's group and of all its ancestors apply.
double least_limit(const std::string& controller, double (*limit_in)(const std::string& folder)) {
  double limit = INFINITY;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    for (std::size_t end = path.size(); end != std::string::npos;
         end = end ? path.rfind('/', end - 1) : std::string::npos)
      limit = std::min(limit, limit_in("/sys/fs/cgroup/" + controllers + path.substr(0, end)));
  }
  return limit;
}

}  // namespace

double cgroup_cpu_limit() { return least_limit("cpu", quota_in); }

double memory_headroom() {
  const double kibibytes = entry_in("/proc/meminfo", "MemAvailable:") + entry_in("/proc/meminfo", "SwapFree:");
  return std::min(kibibytes > 0 ? kibibytes * 1024 : INFINITY, least_limit("memory", headroom_in));
}

}  // namespace weft
