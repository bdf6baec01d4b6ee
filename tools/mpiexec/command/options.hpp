// What mpiexec's command line, and the variables that stand for its flags, ask for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/failure.hpp"
#include "mpiexec/binding_policy.hpp"
#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

using Assignments = std::vector<std::pair<std::string, std::string>>;

struct EnvironmentOptions {
  // Whether the launcher's variables are passed on, those that are even if not, and those that never are.
  std::optional<bool> inherit_all;
  Words inherited_names;
  Words excluded_names;
  Assignments assignments;
};

// With both, the list picks from the file.
struct HostOptions {
  Hosts listed, file;

  bool empty() const { return listed.empty() && file.empty(); }
};

// One part of the command line, between colons.
struct ProgramOptions {
  std::optional<int> ranks;
  std::string working_directory;
  std::string search_path;
  std::optional<int> file_mask;
  EnvironmentOptions environment;
  HostOptions hosts;
  Words command;
  int word_count = 0;  // Of the command, if the user has said.
};

// How many ranks each host gets.
struct MappingOptions {
  enum class Order { by_slot, by_node, span, sequential };
  enum class HostOrder { as_given, ascending, descending };

  Order order = Order::by_slot;
  HostOrder host_order = HostOrder::as_given;
  std::optional<int> ranks_per_host;
  std::optional<Level> one_rank_per;  // The same, as a count of a host's parts.
  bool avoids_launcher = false;
  bool may_oversubscribe = true;
  std::string rank_file;
  std::vector<int> rank_map;  // Each rank's host, by its place in the list.
};

// In what order the mapped ranks are numbered.
struct Ranking {
  enum class Order { as_mapped, by_slot, by_node, by_part, fill, span };

  Order order = Order::as_mapped;
  std::optional<Level> level;  // Of the parts. By default that of the mapping.
};

// The strings are patterns, which fill_in_rank completes.
struct OutputOptions {
  std::string label;
  std::string output_file, errors_file;
  bool shows_files_too = false;
  bool merges_errors = false;
  bool stamps_time = false;
  bool reports_statuses = false;
};

// What a rank's failure does to its job.
enum class Tolerance {
  none,      // ends it
  deferred,  // decides its exit status, once the other ranks have ended
  full,      // nothing, unless all fail
};

struct Options {
  enum class Action { launch, show_help, show_version };

  Action action = Action::launch;
  std::vector<ProgramOptions> programs;
  std::string working_directory;
  EnvironmentOptions environment;
  HostOptions hosts;  // For the programs that name none.
  std::string resource_manager;
  std::string launcher;
  std::string remote_shell;
  std::string default_remote_shell;  // Unlike that, it does not displace a batch system's starter.
  std::string launch_template;
  std::string own_address;  // Where other hosts reach this one.
  MappingOptions mapping;
  Ranking ranking;
  BindingPolicy binding;
  std::optional<int> universe_size;
  bool report_bindings = false;
  bool report_slots = false;
  bool starts_ranks = true;
  OutputOptions output;
  std::optional<int> input_rank = 0;
  Tolerance tolerance = Tolerance::none;
  std::optional<int> time_limit_seconds;

  // What these mean depends on other flags, so they are settled last.
  std::string program_file;
  Assignments mca_parameters;
  std::optional<int> depth;
  bool has_depth_of_openmp = false;
  std::optional<Level> implied_bind_level;
};

enum class Dialect { mpiexec, mpirun_rsh };

Options parse_options(const Words& arguments, Dialect dialect);
std::string help_text();

}  // namespace weft::tools
