"""Starts tasks as a launcher would."""

import os
import subprocess
from typing import Any, Optional

from support import TREE, Result, ToolTest, Word, finish

PROBE = TREE / "tests/bin/launcher_probe"
MPI_PROGRAM = TREE / "tests/bin/job_probe"
ALONE = "rank 0 of 1, program 0, universe 1, nodes 0\n"

Variables = dict[str, str]
Task = subprocess.Popen[str]


def report(rank: int, nodes: str) -> str:
    size = len(nodes.split())
    return f"rank {rank} of {size}, program 0, universe {size}, nodes {nodes}\n"


class LauncherTest(ToolTest):
    def settings(self, env: Optional[Variables]) -> dict[str, Any]:
        """Nothing is inherited from a launcher that runs the tests."""
        kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS") if name in os.environ}
        return super().settings(None) | {"env": kept | (env or {})}

    def start_tasks(self, count: int, variables: Variables, *command: Word) -> list[Task]:
        """In a variable, {} stands for the task's number."""
        return [self.start(*command, env={name: value.format(rank) for name, value in variables.items()})
                for rank in range(count)]

    def assert_job(self, tasks: list[Task], nodes: str, from_child: str = "") -> None:
        results = [finish(task) for task in tasks]
        self.assertEqual([(result.returncode, result.stderr, result.stdout) for result in results],
                         [(0, "", from_child * (rank == 0) + report(rank, nodes)) for rank in range(len(tasks))])

    def assert_refused(self, tasks: list[Task], *fragments: str) -> None:
        results = [finish(task) for task in tasks]
        self.assertEqual([(result.returncode, result.stdout) for result in results], [(1, "")] * len(tasks))
        self.assert_one_message(Result([], 1, "", "".join(result.stderr for result in results)), 1, *fragments)
