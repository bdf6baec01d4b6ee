// What mpiexec's command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/binding_policy.hpp"
#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

struct EnvironmentOptions {
  // Whether the launcher's variables are passed on, and those that are even if not.
  std::optional<bool> inherit_all;
  Words inherited_names;
  std::vector<std::pair<std::string, std::string>> assignments;
};

// One part of the command line, between colons.
struct ProgramOptions {
  std::optional<int> ranks;
  std::string working_directory;
  EnvironmentOptions environment;
  Words command;
  int word_count = 0;  // Of the command, if the user has said.
};

struct Options {
  enum class Action { launch, show_help, show_version };

  Action action = Action::launch;
  std::vector<ProgramOptions> programs;
  std::string working_directory;
  EnvironmentOptions environment;
  Hosts hosts;
  std::optional<int> ranks_per_host;
  std::string launcher;
  std::string remote_shell;
  std::string launch_template;
  std::string own_address;  // Where other hosts reach this one.
  BindingPolicy binding;
  bool report_bindings = false;
  bool label_output = false;
  std::optional<int> time_limit_seconds;
};

enum class Dialect { mpiexec, mpirun_rsh };

Options parse_options(const Words& arguments, Dialect dialect);
std::string help_text();

}  // namespace weft::tools
