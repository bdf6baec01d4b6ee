// The job as plain data: what runs, and which ranks on which host. Nothing in it is a process yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/environment.hpp"
#include "mpiexec/options.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

struct Program {
  Words command;
  std::string working_directory;  // Absolute, or empty for the launcher's own.
  Environment environment;
};

struct Placement {
  int program;
  int host;
};

struct Plan {
  std::vector<Program> programs;
  Words hosts;
  std::vector<Placement> ranks;
  BindingPolicy binding;
  bool report_bindings;
  bool label_output;
  std::optional<int> time_limit_seconds;

  int size() const { return static_cast<int>(ranks.size()); }
  // "rank 3 on HOST"
  std::string name_of(int rank) const;
  // The value of PMI_process_mapping.
  std::string process_mapping() const;
};

Plan make_plan(const Options& options, Topology& local_topology);

}  // namespace weft::tools
