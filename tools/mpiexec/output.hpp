// The launcher's standard output and standard error, as the ranks share them, and the files that take their place.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/merged_stream.hpp"
#include "mpiexec/plan.hpp"

namespace weft::tools {

class Output {
 public:
  Output(const Plan& plan, int output, int errors, bool is_launcher);

  struct RankEnds {
    Descriptor output, errors;
  };
  // Makes the descriptors that a rank writes to.
  RankEnds connect(int rank);
  // The same for lines from other hosts, which have their labels already.
  RankEnds connect_branch();

  void say(std::string lines) { messages_->say(std::move(lines)); }
  void advance(Poller& poller);
  void close_sources();
  bool has_open_sources() const;
  bool is_flushed() const;
  std::optional<Failure> failure() const;

 private:
  Descriptor connect(int rank, const std::string& file_pattern, MergedStream* shared, bool as_terminal);
  MergedStream* stream_into(const std::string& path);

  const Plan& plan_;
  std::list<MergedStream> streams_;
  std::map<std::string, std::pair<Descriptor, MergedStream*>> files_;
  // One stream serves for several of these if they are the same file.
  MergedStream *output_, *errors_, *messages_;
};

}  // namespace weft::tools
