"""Call sites and findings of programs with a known cause. findings_test.cpp has the ranking itself."""

import json
import os
import shutil
import unittest

from jobs import PROGRAMS, TRANSPORTS, is_starved, line_of
from support import MPIEXEC, TREE, ToolTest, finish, read_numbers

CAUSES = PROGRAMS / "known_causes"


def sites_of(profile, call):
    """The number of calls for each stack of lines."""
    return {tuple(place.get("line") for place in site["stack"]): site["calls"]
            for site in profile["sites"] if site["name"] == call}


def line(fragment):
    return line_of(fragment, "known_causes.c")


class Causes(ToolTest):
    def read(self, name="run.json"):
        return json.loads((self.folder / name).read_text())

    def profile(self, *job, env=None):
        self.output(MPIEXEC, "-n", 2, "--profile", "run.json", *job, env=TRANSPORTS["shm"] | (env or {}))
        return self.read()

    def assert_first(self, profile, cause, *fragments):
        """Other tests share the cores, and then that is a right finding too."""
        first = next(((each["cause"], advice) for each, advice in zip(profile["causes"], profile["findings"])
                      if each["cause"] != "shared_cores"), (None, ""))
        if first[0] != cause and is_starved(profile):
            self.skipTest("the cores are too busy to tell")
        self.assertEqual(first[0], cause, (profile["findings"], profile["ranks"]))
        for fragment in fragments:
            self.assertIn(fragment, first[1])

    def test_each_known_cause_comes_first(self):
        scenes = {"imbalance": ("shm", "rank 1 on", "MPI_Allreduce at known_causes.c:"),
                  "serial_phase": ("shm", "rank 1 on", f"MPI_Bcast at known_causes.c:{line('MPI_Bcast')} in"),
                  "late_sender": ("shm", "rank 1 on", f"MPI_Recv at known_causes.c:{line('MPI_Recv')} in send_after"),
                  "slow_link": ("tcp", "MPI_Sendrecv at"), "slow_files": ("shm", "3.9 KiB")}
        # They mostly sleep, so they run at once.
        jobs = {scene: self.start(MPIEXEC, "-n", 2, "--profile", f"{scene}.json", CAUSES, scene, 1200, "sleep",
                                  env=TRANSPORTS[transport]) for scene, (transport, *_) in scenes.items()}
        for scene, (_, *fragments) in scenes.items():
            with self.subTest(scene):
                self.assertEqual(finish(jobs[scene]).returncode, 0)
                self.assert_first(self.read(f"{scene}.json"), scene, *fragments)

    def test_calls_are_split_by_their_callers(self):
        profile = self.profile(CAUSES, "serial_phase", 0, "sleep")
        stack = line("MPI_Allreduce"), line("after even work"), line(".play_round()")
        self.assertEqual(sites_of(profile, "MPI_Allreduce"), {stack: 8})
        (site,) = [site for site in profile["sites"] if site["name"] == "MPI_Allreduce"]
        self.assertEqual([place["function"] for place in site["stack"]], ["sum", "serial_phase", "main"])

    def test_recursion_and_frames_that_vary(self):
        profile = self.profile(CAUSES, "odd_stacks", 0, "sleep")
        sums = sites_of(profile, "MPI_Allreduce")
        self.assertEqual({stack[:2] for stack in sums}, {(line("MPI_Allreduce"), line("in a frame that varies"))})
        self.assertEqual(sum(sums.values()), 2 * 4 * 7)
        inner, branch = line("MPI_Comm_rank(comm"), line("branch(depth - 1")
        self.assertEqual(sites_of(profile, "MPI_Comm_rank")[inner, branch, branch + 1, branch, branch], 2 * 4 * 63)

    def test_more_paths_than_are_kept(self):
        profile = self.profile(CAUSES, "many_paths", 0, "sleep")
        sizes = sites_of(profile, "MPI_Comm_size")
        self.assertEqual(sum(calls for stack, calls in sizes.items() if stack[0] == line("end of many")), 2 * 4 * 16**4)
        self.assertEqual(sites_of(profile, "MPI_Allreduce"), {(line("MPI_Allreduce"), line("after many paths")): 8})

    def test_without_lines(self):
        program = shutil.copy(CAUSES, self.folder / "solver")
        self.output("strip", "--strip-debug", program)
        for path, function in ((os.environ["PATH"], "serial_phase"), (str(self.folder), "")):
            profile = self.profile("env", f"PATH={path}", program, "serial_phase", 0, "sleep",
                                   env={"LD_LIBRARY_PATH": str(TREE / "lib")})
            (place,) = [site["stack"][0] for site in profile["sites"] if site["name"] == "MPI_Bcast"]
            self.assertEqual((place["function"], place["file"]), (function, str(program)))
            found = self.output("addr2line", "-e", CAUSES, hex(place["address"]))
            self.assertIn(f"known_causes.c:{line('MPI_Bcast')}", found)

    @unittest.skipUnless((PROGRAMS / "known_sites").exists(), "needs gfortran")
    def test_fortran(self):
        thrice, once = (line_of(fragment, "known_sites.f90") for fragment in ("! thrice", "! once"))
        self.assertEqual(sites_of(self.profile(PROGRAMS / "known_sites"), "MPI_Barrier"), {(thrice,): 6, (once,): 2})

    def test_upcxx(self):
        profile = self.profile(PROGRAMS / "known_rpcs")
        self.assertIn("of their time in UPC++", profile["overview"])
        self.assertEqual(sites_of(profile, "upcxx::rpc")[line_of("upcxx::rpc", "known_rpcs.cpp"), ], 3)
        self.assertEqual(list(sites_of(profile, "upcxx::future::wait")), [(line_of(".wait()", "known_rpcs.cpp"),)])
        self.assertEqual(sites_of(profile, "upcxx::barrier")[line_of("upcxx::barrier", "known_rpcs.cpp"), ], 2)
        self.assertEqual([pair[:3] for pair in profile["traffic"]["pairs"]], [[0, 1, 3], [1, 0, 3]])
        # The RPCs ran within its barrier, but are the program's work.
        self.assertGreater(profile["ranks"][1]["seconds"] - profile["ranks"][1]["mpi_seconds"], 0.59)

    def test_the_profile_so_far(self):
        job = self.start(MPIEXEC, "-n", 3, "--profile", "unused.json", CAUSES, "endless", 0, "sleep",
                         env=TRANSPORTS["shm"])
        pids = read_numbers(job, 3)

        def is_stuck():
            self.output(PROGRAMS / "profile_so_far", "run.json", os.getpid(), *pids)
            return any(f"2 ranks had been in MPI_Barrier at known_causes.c:{line('for ever')} in" in finding
                       for finding in self.read()["findings"])

        self.assert_soon(is_stuck, "the open calls are not reported")
        self.assertFalse(self.read()["finished"])
        self.assertEqual(list(sites_of(self.read(), "MPI_Allreduce").values()), [3])
        self.output(PROGRAMS / "profile_so_far", "run.json", pids[0])
        self.assertCountEqual([rank["missing"] for rank in self.read()["ranks"]], [False, True, True])
        self.assertEqual(self.run_command(PROGRAMS / "profile_so_far", "none.json", os.getpid()).returncode, 1)
        self.assertFalse((self.folder / "none.json").exists())
        job.terminate()
        self.assert_all_end(pids)
