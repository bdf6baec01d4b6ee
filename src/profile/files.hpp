// The files that a profiled job leaves. docs/profiling.md describes their formats.
#pragma once

#include <fstream>

#include "profile/summary.hpp"

namespace weft::profile {

// A page, or only its numbers if the name ends in .json.
void write_profile(const std::string& path, const Summary& job);

// In the Trace Event format. Each rank's events are written as they come, and not kept.
class Timeline {
 public:
  explicit Timeline(std::string path);

  // From rank 0 on.
  void add(const Measurements& measured);
  void finish();

 private:
  const std::string path_;
  std::ofstream file_;
  std::int64_t end_ = 0;
};

}  // namespace weft::profile
