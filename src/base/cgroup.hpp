// The limits that a container or a batch system puts on this process.
#pragma once

namespace weft {

// How many CPUs' worth of time the process's control group may use; infinite if there is no quota.
double cgroup_cpu_limit();

}  // namespace weft
