#pragma once

#include "mpiexec/guardian.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/topology.hpp"
#include "mpiexec/tree/parent.hpp"

namespace weft::tools {

// Runs the plan from start to end. Without a parent this is the launcher, which returns the job's exit status.
int supervise(const Plan& plan, Topology& local_topology, const Signals& signals, Parent* parent);

}  // namespace weft::tools
