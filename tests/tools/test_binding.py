"""Which CPUs the ranks get: on a described machine, and on this one."""

import os
import re

from support import MPIEXEC, ToolTest

# Core c has CPUs 2c and 2c+1. The packages are CPUs 0-7 and 8-15.
MACHINE = {"HWLOC_SYNTHETIC": "package:2 numa:1 l3:2 core:2 pu:2"}
AFFINITY = ["sed", "-n", r"s/^Cpus_allowed_list:\s*//p", "/proc/self/status"]


class DescribedMachine(ToolTest):
    def test_policies(self) -> None:
        for flags, expected in (
            ("", "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15"),
            ("-n 1", "0-15"),
            ("-n 2", "0-7 8-15"),
            ("-n 3", "0-3 4-7 10-13"),
            ("-n 9", "- - - - - - - - -"),
            ("-n 2 --bind-to none", "- -"),
            ("-n 3 --bind-to core", "0-1 2-3 4-5"),
            ("-n 3 -bind-to hwthread", "0 1 2"),
            ("-n 2 -bind-to core:3", "0-5 6-11"),
            ("-n 3 -bind-to socket", "0-7 8-15 0-7"),
            ("-n 2 --bind-to L3cache:overload-allowed", "0-3 4-7"),
            ("-n 2 --bind-to numa", "0-7 8-15"),
            ("-n 3 -bind-to user:4,1+8-9", "4 1,8-9 4"),
            ("-n 2 --map-by core", "0-1 2-3"),
            ("-n 4 --map-by package", "0-3 8-11 4-7 12-15"),
            ("-n 4 --map-by socket --bind-to core", "0-1 8-9 2-3 10-11"),
            ("-n 2 -map-by core:2 -bind-to hwthread", "0 4"),
            ("-n 2 --map-by core --bind-to package", "0-7 0-7"),
            ("--map-by ppr:2:package:PE=2", "0-3 4-7 8-11 12-15"),
            ("--map-by slot:PE=4", "0-7 8-15"),
            ("-n 2 --map-by core:pe=3", "0-5 6-11"),
            ("-n 2 --map-by :OVERSUBSCRIBE", "0-7 8-15"),
            ("--use-hwthread-cpus --cpus-per-rank 5", "0-4 5-9 10-14"),
        ):
            with self.subTest(flags):
                report = self.run_command(MPIEXEC, "--report-bindings", *flags.split(), "true", env=MACHINE).stderr
                bindings = re.findall(r"rank \d+ on \S+: (?:not bound|bound to CPUs (\S+))\n", report)
                self.assertEqual(" ".join(cpus or "-" for cpus in bindings), expected, report)


class ThisMachine(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.cpus = sorted(os.sched_getaffinity(0))

    def affinities(self, cpus: list[int], *flags: str) -> list[str]:
        return self.lines(MPIEXEC, "-l", *flags, *AFFINITY, preexec_fn=lambda: os.sched_setaffinity(0, cpus))

    def test_inherited_affinity_is_the_whole_machine(self) -> None:
        last = self.cpus[-1]
        self.assertEqual(self.affinities([last]), [f"[0] {last}"])
        self.assertEqual(self.affinities([last], "-n", "2", "--bind-to", "package"), [f"[0] {last}", f"[1] {last}"])

    def test_ranks_share_the_cpus_until_they_outnumber_them(self) -> None:
        if len(self.cpus) < 2:
            self.skipTest("needs two CPUs")
        pair = self.cpus[:2]
        both = self.output(*AFFINITY, preexec_fn=lambda: os.sched_setaffinity(0, pair)).strip()
        self.assertEqual(self.affinities(pair, "-n", "1"), [f"[0] {both}"])
        self.assertEqual(self.affinities(pair, "--use-hwthread-cpus"), [f"[0] {pair[0]}", f"[1] {pair[1]}"])
        self.assertEqual(self.affinities(pair, "-n", "3"), [f"[{rank}] {both}" for rank in range(3)])
