#pragma once

#include "mpiexec/guardian.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

// Runs the job from start to end, and returns its exit status.
int supervise(const Plan& plan, Topology& local_topology, const Signals& signals);

}  // namespace weft::tools
