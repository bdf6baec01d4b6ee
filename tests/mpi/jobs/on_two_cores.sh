#!/bin/sh
# Usage: on_two_cores.sh COMMAND...
# Confines the command to the first two CPUs that this process may use.
cpus=$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
exec taskset --cpu-list "$cpus" "$@"
