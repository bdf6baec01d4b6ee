// The hosts that a batch system has given to the script that runs mpiexec, and how that system reaches them.
#pragma once

#include <map>

#include "common/environment.hpp"
#include "mpiexec/hosts/host.hpp"

namespace weft::tools {

// How to run one copy of a command on each of several hosts.
struct BatchStarter {
  std::vector<Words> commands;  // Each is followed by the command to run.
  Environment environment;
  bool passes_environment = true;
};

struct Allocation {
  enum class System { none, slurm, flux, pbs, lsf, grid_engine };

  System system = System::none;
  Hosts hosts;
  std::map<std::string, int> flux_brokers;  // By host.

  // The allocation's own spelling of a name.
  std::optional<std::string> find(const std::string& name) const;
  // Nothing if a remote shell must do it.
  std::optional<BatchStarter> starter_for(const Words& names) const;
};

// Of any batch system, or only of the one that -rmk names.
Allocation find_allocation(std::string_view system = "");

// Whether this mpiexec runs within a job, be it for MPI_Comm_spawn or in a rank's script.
bool was_started_by_rank();

// The name by which the batch system that started this process knows this host.
std::string name_in_allocation();

// Names are equal whatever their case, and a short name equals the long ones that begin with it.
// Only spelling counts, since a name server may be slow, wrong or absent.
bool is_same_host(std::string_view first, std::string_view second);
bool is_local(const std::string& host);
// Null if it is not there. A user's name in front of a host does not matter.
const Host* find_host(const Hosts& hosts, const std::string& name);

}  // namespace weft::tools
