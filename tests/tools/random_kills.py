"""Kills one process of a job at a random moment. TEST_SEEDS=N does so in N jobs."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

from support import TREE, ToolTest, is_alive

PROGRAM = [TREE / "tests/bin/random_programs_mpi", "--thread-multiple"]


def find_processes(is_wanted):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if is_wanted(folder):
                found.append(folder)
    return sorted(folder for folder in found if is_alive(int(folder.name)))


def name_of(process):
    return (process / "comm").read_text().strip()


def parent_of(process):
    return process.with_name((process / "stat").read_text().rpartition(")")[2].split()[1])


def is_spawned(process):
    """Such a job may have disconnected, and then its parent rightly goes on without it."""
    return b"_WEFT_PARENT=" in (process / "environ").read_bytes()


class RandomKills(ToolTest):
    """A process is given by its folder in /proc."""

    def has_mark(self, process):
        return f"TEST_KILLS={self.folder}".encode() in (process / "environ").read_bytes().split(b"\0")

    def is_of_job(self, process):
        return self.has_mark(process)

    def files_in_memory(self):
        return set(os.listdir("/dev/shm"))

    def kill_in_jobs(self, launcher, env, usual_count, longest_delay=0.3, under=()):
        """`launcher` passes its variables on. The command `under` starts it, and is never killed."""
        env = env | {"TEST_KILLS": str(self.folder), "TEST_SECONDS": "100", "TMPDIR": str(self.folder)}
        for seed in range(int(os.environ.get("TEST_SEEDS", usual_count))):
            with self.subTest(seed=seed):
                choose, in_shared_memory = random.Random(seed), self.files_in_memory()
                job = self.start(*under, "env", *map("=".join, env.items()), *launcher, *PROGRAM)
                time.sleep(longest_delay * choose.random() ** 3)
                name = self.kill_one(choose, job)
                # A killed launcher can say nothing, but its exit status does.
                errors = job.communicate(timeout=30)[1]
                self.assertNotEqual(job.returncode, 0)
                self.assertNotIn("FAILED", errors)
                if name != "launcher":
                    self.assertRegex(errors, "weft: .*(killed|lost|signal|cannot start)", name)
                self.assert_soon(lambda: not find_processes(self.is_of_job), f"a process outlives {name}")
                self.assertEqual(self.files_in_memory() - in_shared_memory, set())
                # The program's own files may stay.
                self.assertEqual([file for file in os.listdir(self.folder) if not file.startswith("weft-random")], [])

    def kill_one(self, choose, job):
        while job.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                victim = choose.choice(find_processes(lambda found: self.is_of_job(found) and not is_spawned(found)))
                name = name_of(victim)
                if name == "mpiexec" and self.has_mark(victim) and not self.has_mark(parent_of(victim)):
                    name = "launcher"
                os.kill(int(victim.name), signal.SIGKILL)
                return name
        self.fail(f"the job ended by itself: {job.communicate()}")
