// The launcher's standard output and standard error, as the ranks share them.
#pragma once

#include <optional>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/merged_stream.hpp"
#include "mpiexec/plan.hpp"

namespace weft::tools {

class Output {
 public:
  Output(const Plan& plan, int output, int errors);

  struct RankEnds {
    Descriptor output, errors;
  };
  // Makes the descriptors that a rank writes to.
  RankEnds connect(int rank);
  // The same for lines from other hosts, which have their labels already.
  RankEnds connect_branch() { return connect("", false); }

  void say(std::string lines) { streams_.back().say(std::move(lines)); }
  void advance(Poller& poller);
  void close_sources();
  bool has_open_sources() const;
  bool is_flushed() const;
  std::optional<Failure> failure() const;

 private:
  RankEnds connect(const std::string& label, bool as_terminal);

  bool label_lines_;
  bool is_terminal_;
  // Standard output, then standard error. One serves for both if they are the same file.
  std::vector<MergedStream> streams_;
};

}  // namespace weft::tools
