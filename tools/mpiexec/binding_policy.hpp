// Where on its host a rank runs, in terms that hold for every launcher's flags.
#pragma once

#include <optional>
#include <vector>

namespace weft::tools {

enum class Level { hwthread, core, l1cache, l2cache, l3cache, numa, package, machine };

// The operating system's numbers of hardware threads, in order. Empty stands for "not bound".
using Cpus = std::vector<int>;

// Cores by their place among those that the job may use, in the host or in one of its packages.
struct CoreRange {
  std::optional<int> package;
  int first = 0;
  std::optional<int> last;  // None for all that there are.
};

enum class MemoryMode { inherited, first_touch, local, bind, interleave, preferred };

struct BindingPolicy {
  // The machine is cut into domains, and ranks are dealt out over them in turn.
  Level map_level = Level::machine;
  int parts_per_domain = 1;
  std::optional<int> ranks_per_domain;  // Fill each domain before the next.
  bool bunches = false;                 // The same, with an equal share of the ranks for each.

  // What a rank gets within its domain. With none of these, an equal share of the cores.
  std::optional<Level> bind_level;
  int parts_per_rank = 1;
  std::optional<int> cpus_per_rank;
  std::vector<Cpus> listed_cpus;
  bool in_system_order = false;  // Hardware threads follow each other by number, and not core by core.
  bool may_overload = false;     // Whether `cpus_per_rank` may make ranks share.

  std::vector<int> cpu_set;  // The only cores to use.
  bool is_cpu_set_ordered = false;

  Level cpu = Level::core;
  std::optional<int> gpus_per_rank;

  MemoryMode memory = MemoryMode::inherited;
  std::vector<std::vector<int>> listed_numa_nodes;  // For a host's ranks in turn.

  // Each of these replaces an earlier choice.
  void bind_to(Level level) {
    bind_level = level;
    parts_per_rank = 1;
    in_system_order = false;
    listed_cpus.clear();
  }
  void bind_in_system_order() {
    bind_to(Level::hwthread);
    in_system_order = true;
  }
};

}  // namespace weft::tools
