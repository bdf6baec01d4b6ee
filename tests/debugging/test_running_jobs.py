"""Where the ranks of a job are: on request, at its time limit, and when a batch system ends it."""

import json
import os
import re
import signal
from pathlib import Path

from jobs import TRANSPORTS
from places import LAYOUTS, MISHAPS, place_of
from support import MPIEXEC, WEFT, ToolTest, finish, heed_signals, open_files, read_numbers

COMPUTING = rf"rank 0:\n(.*\n)* +stall at {place_of('stalled call')}\n +compute at {place_of('long computation')}\n"
WAITING = rf"  ranks 1-3 are in MPI_Bcast, called at {place_of('stalled broadcast')}"


class RunningJobs(ToolTest):
    def stall(self, *flags, env):
        job = self.start(MPIEXEC, *flags, MISHAPS, "stall", env=env, preexec_fn=heed_signals)
        return job, read_numbers(job, 4)

    def assert_shown(self, *arguments, patterns):
        def is_shown():
            report = self.output(WEFT, "status", *arguments)
            return all(re.search(pattern, report) for pattern in patterns)
        self.assert_soon(is_shown, str(patterns))

    def assert_has_profile(self, name, result):
        self.assertIn(f"weft: the profile so far is in {self.folder / name}\n", result.stderr)
        self.assertFalse(json.loads((self.folder / name).read_text())["finished"])
        calls = self.calls_in(name)
        self.assertEqual((calls["MPI_Barrier"], calls["MPI_Bcast"]), (4, 3))

    def test_merged_stacks(self):
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                job, _ = self.stall(*flags, env=env)
                self.assert_shown("--stacks", job.pid, patterns=[
                    rf"\Amishaps: 4 ranks, started by process {job.pid}\n  ranks 0-3:\n    main at", COMPUTING,
                    rf"ranks 1-3:\n +stall at {place_of('stalled broadcast')}\n +P?MPI_Bcast "])
                self.write("go", "")
                self.assertEqual(finish(job).returncode, 0)
                (self.folder / "go").unlink()

    def test_stacks_without_a_launcher(self):
        job = self.start(MISHAPS, "stall")
        self.assert_shown("--stacks", *read_numbers(job, 1), patterns=[COMPUTING])

    def test_time_limit(self):
        jobs = {name: self.stall("--timeout", 5, "--profile", f"{name}.json", *flags, env=env)[0]
                for name, (flags, env) in LAYOUTS.items()}
        for name, job in jobs.items():
            result = finish(job)
            self.assert_has_profile(f"{name}.json", result)
            self.assertEqual(result.returncode, 124)
            self.assertRegex(result.stderr, r"\Aweft: the job did not end within its time limit of 5 s\n")
            self.assertRegex(result.stderr, COMPUTING)
            # On a busy machine, a rank may not have told of its wait yet.
            self.assertIn(place_of("stalled broadcast"), result.stderr)

    def test_sigterm(self):
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                job, _ = self.stall(*flags, "--profile", f"{name}.json", env=env)
                self.assert_shown(job.pid, patterns=[WAITING])
                job.terminate()
                result = finish(job)
                self.assertEqual(result.returncode, 143)
                self.assertRegex(result.stderr, r"\Aweft: the job was told to end\n" + WAITING)
                self.assertRegex(result.stderr, COMPUTING)
                self.assert_has_profile(f"{name}.json", result)

    def test_sigterm_that_reaches_the_ranks_too(self):
        """As Slurm sends it. The ranks are dead before mpiexec can look."""
        job, ranks = self.stall("-n", 4, "--profile", "run.json", env=TRANSPORTS["shm"])
        self.assert_shown(job.pid, patterns=[WAITING])
        supervisor = int(re.search(r"PPid:\t(\d+)", Path(f"/proc/{ranks[0]}/status").read_text())[1])
        self.assert_soon(lambda: sum("-ledger" in name for name in open_files(supervisor)) >= 4,
                         "mpiexec holds none of the ranks' files")
        os.kill(supervisor, signal.SIGSTOP)
        for process in (supervisor, *ranks):
            os.kill(process, signal.SIGTERM)
        self.assert_all_end(ranks)
        os.kill(supervisor, signal.SIGCONT)
        result = finish(job)
        self.assertRegex(result.stderr, WAITING)
        self.assert_has_profile("run.json", result)

    def calls_in(self, name):
        return {row["name"]: row["calls"] for row in json.loads((self.folder / name).read_text())["functions"]}

    def test_job_that_handles_sigterm_keeps_its_whole_profile(self):
        job = self.start(MPIEXEC, "-n", 2, "--profile", "run.json", MISHAPS, "checkpoint", preexec_fn=heed_signals)
        read_numbers(job, 2)
        job.terminate()
        self.assertNotIn("so far", finish(job).stderr)
        self.assertEqual(self.calls_in("run.json")["MPI_Bcast"], 2)

    def test_child_leaves_the_profile_alone(self):
        self.run_command(MPIEXEC, "-n", 1, "--profile", "run.json", MISHAPS, "child")
        self.assertEqual(self.calls_in("run.json"), {"MPI_Barrier": 6, "MPI_Comm_rank": 1, "MPI_Finalize": 1})

    def test_limit_on_files(self):
        self.output("sh", "-c", 'ulimit -f 0; "$0" -n 1 true', MPIEXEC)
        result = self.run_command("sh", "-c", 'ulimit -f 100; "$0" -n 1 --profile run.json "$1" one', MPIEXEC, MISHAPS)
        self.assert_one_message(result, 1, "ulimit -f")

    def test_profile_of_a_job_without_weft(self):
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 2, "--profile", "run.html", "true"), 0,
                                "run.html was not written", "never started Weft")
