// The job as plain data: what runs, and which ranks on which host. Nothing in it is a process yet.
// Each host's copy describes only that host and those that it is to start.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/environment.hpp"
#include "mpiexec/command/options.hpp"
#include "mpiexec/hosts/allocation.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

struct Program {
  int ranks;
  Words command;
  std::string working_directory;  // Absolute, or empty for the launcher's own.
  EnvironmentOptions variables;
  std::string search_path;
  std::optional<int> file_mask;

  Environment environment_from(const Environment& launchers) const;
};

struct Plan {
  std::string job_name;
  int size = 0;
  int universe_size = 0;
  std::vector<Program> programs;
  Environment environment;
  std::string launchers_folder;  // Only in a job with other hosts.
  std::string process_mapping;
  BindingPolicy binding;
  bool report_bindings = false;
  OutputOptions output;
  bool output_is_terminal = false;
  std::optional<int> input_rank;
  Tolerance tolerance = Tolerance::none;
  bool shows_crashes = false;
  bool waits_for_debugger = false;

  Share here;
  std::vector<Share> below;
  Words remote_shell;
  int fan_out = 1;
  int host_timeout_seconds = 0;
  std::string key;  // Opens the addresses of the shares.

  // These stay with the launcher.
  std::optional<int> time_limit_seconds;
  std::optional<BatchStarter> batch_starter;
  std::string own_address;
  Hosts offered;

  int program_of(int rank) const;
  // "rank 3 on HOST", for a rank of this host.
  std::string name_of(int rank) const;
  bool reads_input(const Share& share) const;
  // How many of the hosts below this one starts itself. They start the rest.
  size_t branch_count() const { return std::min<size_t>(fan_out, below.size()); }
};

Plan make_plan(const Options& options, Topology& local_topology);

}  // namespace weft::tools
