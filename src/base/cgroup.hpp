// The limits that the machine, a container or a batch system puts on this process.
#pragma once

namespace weft {

// How many CPUs' worth of time the process's control group may use; infinite if there is no quota.
double cgroup_cpu_limit();

// How many more bytes can be used before the kernel kills a process, in the machine and in the control group.
double memory_headroom();

}  // namespace weft
