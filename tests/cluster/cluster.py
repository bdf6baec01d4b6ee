"""What the cluster tests share. Commands run on node1, the first of the testbed's three hosts."""

import os
import subprocess
from pathlib import Path
from typing import Any, Optional

from support import MPIEXEC, TREE, Result, ToolTest, Word

TESTBED = Path(__file__).resolve().with_name("testbed")
PEERS = Path(os.environ["TEST_PEERS"])
PROGRAMS = TREE / "tests/bin"
PROBE = PROGRAMS / "job_probe"
HOSTS = ["node1", "node2", "node3"]

ON_NODE1 = [TESTBED, "exec", "node1"]
# Each spreads the ranks unevenly.
OVER_SSH = [MPIEXEC, "-hosts", "node2:2,node1,node3:2"]
SALLOC = ["salloc", "--quiet", "--nodes=3", "--ntasks=5"]
SRUN = ["srun", "--quiet", "--nodes=3", "--ntasks=5"]
RANKS = 5


def testbed(*words: str) -> str:
    return subprocess.run([TESTBED, *words], check=True, text=True, stdout=subprocess.PIPE).stdout


class ClusterTest(ToolTest):
    def on_node1(self, *command: Word, env: Optional[dict[str, str]] = None, **options: Any) -> Result:
        # Killing the testbed's command would not reach a job that hangs.
        limited = ["timeout", "--kill-after=5", 100, *command]
        return self.run_command(*ON_NODE1, *limited, env=env, timeout=120, **options)

    def assert_nothing_runs(self, hosts: list[str] = HOSTS) -> None:
        def is_idle(host: str) -> bool:
            processes = map(str.split, testbed("exec", host, "ps", "-e", "-o", "state=,comm=").splitlines())
            running = {name for state, name, *_ in processes if state != "Z"}
            return running.isdisjoint({"mpiexec", "weft-supervisor", "job_probe", "ssh", "srun"})

        for host in hosts:
            self.assert_soon(lambda: is_idle(host), f"a process of the job is left on {host}")
