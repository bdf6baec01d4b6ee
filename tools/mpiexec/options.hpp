// What mpiexec's command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/binding_policy.hpp"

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
};

struct Host {
  std::string name;
  std::optional<int> slots;
};

struct Options {
  enum class Action { launch, show_help, show_version };

  Action action = Action::launch;
  std::vector<ProgramOptions> programs;
  std::string working_directory;
  EnvironmentOptions environment;
  std::vector<Host> hosts;
  std::optional<int> ranks_per_host;
  BindingPolicy binding;
  bool report_bindings = false;
  bool label_output = false;
  std::optional<int> time_limit_seconds;
};

Options parse_options(const Words& arguments);
std::string help_text();

}  // namespace weft::tools
