// The values of --bind-to and --map-by, in Hydra's and Open MPI's spellings.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weft::tools {

enum class Level { hwthread, core, l1cache, l2cache, l3cache, numa, package, machine };

// The operating system's numbers of hardware threads, in order. Empty stands for "not bound".
using Cpus = std::vector<int>;

struct BindingPolicy {
  // The machine is cut into domains, and ranks are dealt out over them in turn.
  Level map_level = Level::machine;
  bool hosts_in_turn = false;  // The same is done first with the hosts.
  int parts_per_domain = 1;
  std::optional<int> ranks_per_domain;  // Fill each domain before the next.

  // What a rank gets within its domain. With none of these, an equal share of the cores.
  std::optional<Level> bind_level;
  int parts_per_rank = 1;
  std::optional<int> cpus_per_rank;
  std::vector<Cpus> listed_cpus;

  Level cpu = Level::core;
  std::optional<int> gpus_per_rank;

  void set_bind_to(const std::string& value);
  void set_map_by(const std::string& value);
};

}  // namespace weft::tools
