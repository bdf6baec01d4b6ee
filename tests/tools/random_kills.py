"""Kills one process of a job at a random moment. TEST_SEEDS=N does so in N jobs."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

from support import TREE, ToolTest, is_alive

PROGRAM = [TREE / "tests/bin/random_programs_mpi", "--thread-multiple"]


def processes_with(variable):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if variable.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return sorted(pid for pid in found if is_alive(pid))


class RandomKills(ToolTest):
    def kill_in_jobs(self, launcher, env, usual_count, longest_delay=0.3):
        """`launcher` passes its variables on."""
        mark = f"TEST_KILLS={self.folder}"
        env = env | {"TEST_KILLS": str(self.folder), "TEST_SECONDS": "100", "TMPDIR": str(self.folder)}
        for seed in range(int(os.environ.get("TEST_SEEDS", usual_count))):
            with self.subTest(seed=seed):
                choose, in_shared_memory = random.Random(seed), set(os.listdir("/dev/shm"))
                job = self.start(*launcher, *PROGRAM, env=env)
                time.sleep(longest_delay * choose.random() ** 3)
                name = self.kill_one(choose, mark, job)
                # A killed launcher can say nothing, but its exit status does.
                errors = job.communicate(timeout=30)[1]
                self.assertNotEqual(job.returncode, 0)
                self.assertNotIn("FAILED", errors)
                if name != "launcher":
                    self.assertRegex(errors, "weft: .*(killed|lost|signal|cannot start)", name)
                self.assert_soon(lambda: not processes_with(mark), f"a process is left after the end of {name}")
                self.assertEqual(set(os.listdir("/dev/shm")) - in_shared_memory, set())
                # The program's own files may stay.
                self.assertEqual([file for file in os.listdir(self.folder) if not file.startswith("weft-random")], [])

    def kill_one(self, choose, mark, job):
        while job.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                victim = choose.choice(processes_with(mark))
                name = "launcher" if victim == job.pid else Path(f"/proc/{victim}/comm").read_text()
                os.kill(victim, signal.SIGKILL)
                return name
        self.fail(f"the job ended by itself: {job.communicate()}")
