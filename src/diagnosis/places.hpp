// From frames to places in the program's source, through addr2line where that is installed.
#pragma once

#include <chrono>
#include <map>

#include "diagnosis/standing.hpp"

namespace weft::diagnosis {

// The libraries are named without ".so" and what follows.
bool is_in(const Frame& frame, std::initializer_list<std::string_view> libraries);
bool is_in_weft(const Frame& frame);

struct Place {
  std::string function;  // empty in a stripped program
  // The source file and its line or, without debugging information, the object file and an address in it.
  std::string file;
  int line = 0;
  std::uint64_t address = 0;

  // "ring.c:12 in exchange", or "ring+0x1234 in exchange"
  std::string in_words() const;
  auto operator<=>(const Place&) const = default;
};

class Places {
 public:
  // A large program's tables take long to read, and a report is worth more than its lines.
  explicit Places(std::chrono::seconds patience = std::chrono::seconds(3))
      : deadline_(std::chrono::steady_clock::now() + patience) {}

  // Reads each file's tables once for all its frames, which the other two would do for each stack.
  void prepare(const std::vector<Frame>& frames) const;
  // From the innermost on, with the calls that were inlined, and without those in Weft or in the headers of C++.
  std::vector<Place> of(const std::vector<Frame>& frames) const;
  // The first of those, in words.
  std::string describe(const std::vector<Frame>& frames) const;

 private:
  void look_up(const std::string& file, std::span<const std::uint64_t> addresses) const;

  const std::chrono::steady_clock::time_point deadline_;
  mutable std::map<std::pair<std::string, std::uint64_t>, std::vector<Place>> known_;
};

}  // namespace weft::diagnosis
