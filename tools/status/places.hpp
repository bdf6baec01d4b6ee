// From a thread's frames to a place in the program's source, through addr2line where that is installed.
#pragma once

#include <chrono>

#include "common/failure.hpp"
#include "diagnosis/standing.hpp"

namespace weft::tools {

class Places {
 public:
  // "ring.c:12 in exchange", or "ring+0x1234 in exchange" for a program without debugging information.
  std::string describe(const std::vector<diagnosis::Frame>& frames) const;

 private:
  Words ask_addr2line(const diagnosis::Frame& frame) const;

  // A large program's tables take long to read, and the report is worth more than the lines.
  const std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(3);
};

}  // namespace weft::tools
