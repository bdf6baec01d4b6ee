"""Where ranks land on two described hosts, A and B, of two packages with four cores of two threads."""

import re
import shlex
from typing import Optional

from mock_hosts import MockHosts
from support import HOST, MPIEXEC, Result

MACHINE = {"HWLOC_SYNTHETIC": "package:2 numa:1 l3:2 core:2 pu:2"}
# Many machines number all cores' first threads before their second ones.
INTERLEAVED = {"HWLOC_SYNTHETIC": "package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"}
FILES = {"ranks": "rank 0=b slot=1:0-2\nrank 1=localhost slot=0:0,1\nrank 2=b slot=1-2\n",
         "slots": "localhost slots=3\nb slots=3\n", "lines": "b\nlocalhost\nlocalhost\nb\n",
         "limits": "localhost slots=1 max_slots=2\nb slots=1 max_slots=3\n"}

# A place is a host and its cores, or after a t its threads. These are what Open MPI 5.0.11 shows with --display map.
OPEN_MPI = """
-H A:4,B:4 -n 6 --map-by package --rank-by slot --bind-to core | A0 A4 A1 A5 B0 B4
-H A:4,B:4 -n 6 --map-by package --rank-by fill --bind-to core | A0 A1 A4 A5 B0 B4
-H A:4,B:4 -n 6 --map-by package --rank-by span --bind-to core | A0 A4 B0 B4 A1 A5
-H A:4,B:4 -n 6 --map-by package --rank-by node --bind-to core | A0 B0 A4 B4 A1 A5
-H A:4,B:4 -n 6 --map-by package:SPAN --bind-to core | A0 A4 B0 B4 A1 A5
-H A:8,B:8 -n 6 --map-by package:SPAN --rank-by fill --bind-to core | A0 A1 A4 A5 B0 B4
-H A:4,B:4 -n 6 --map-by node --bind-to core | A0 B0 A1 B1 A2 B2
-H A:4,B:4 -n 6 --map-by node --rank-by slot --bind-to core | A0 A1 A2 B0 B1 B2
-H A:4,B:2 -n 6 --map-by slot --rank-by node --bind-to core | A0 B0 A1 B1 A2 A3
-H A:4,B:4 -n 6 --map-by core | A0 A1 A2 A3 B0 B1
-H A:4,B:4 -n 6 --map-by l3cache --bind-to l3cache | A0-1 A2-3 A4-5 A6-7 B0-1 B2-3
-H A:4,B:4 -n 6 --map-by slot:PE=2 | A0-1 A2-3 A4-5 A6-7 B0-1 B2-3
-H A:4,B:4 -n 6 --map-by node:PE=2 | A0-1 B0-1 A2-3 B2-3 A4-5 B4-5
-H A:8,B:8 --map-by ppr:2:package:PE=2 | A0-1 A2-3 A4-5 A6-7 B0-1 B2-3 B4-5 B6-7
-H A:8,B:8 --map-by ppr:1:package | A0-3 A4-7 B0-3 B4-7
-H A:8,B:8 --map-by ppr:2:package --bind-to core | A0 A1 A4 A5 B0 B1 B4 B5
-H A:8,B:8 --map-by ppr:2:package --rank-by span --bind-to core | A0 A4 B0 B4 A1 A5 B1 B5
-H A:8,B:8 --map-by ppr:3:node --bind-to core | A0 A1 A2 B0 B1 B2
-H A:8,B:8 --npersocket 2 | A0-3 A0-3 A4-7 A4-7 B0-3 B0-3 B4-7 B4-7
-H A:8,B:8 --pernode --bind-to core | A0 B0
-H A:8,B:8 -N 2 --bind-to core | A0 A1 B0 B1
-H A:4 -n 3 --bind-to core | A0 A1 A2
-H A:4 -n 3 --map-by hwthread --bind-to hwthread | At0 At1 At2
-H A:4 -n 2 --map-by slot:PE=2 --bind-to hwthread | A0 A1
-H A:4 -n 2 --map-by pe-list=2,5:ordered | A2 A5
-H A:4 -n 2 --map-by pe-list=5,2:ordered | A5 A2
-H A:8,B:8 -n 4 --map-by slot:PE=4 | A0-3 A4-7 B0-3 B4-7
-H A:8,B:8 --map-by slot:PE=4 | A0-3 A4-7 B0-3 B4-7
-n 3 --rankfile ranks | B4-6 A0-1 B1-2
--hostfile slots --host B:1,A:2 --bind-to core | B0 A0 A1
--hostfile lines --map-by seq --bind-to core | B0 A0 A1 B1
--hostfile slots -n 1 --bind-to core true : -n 4 | A0 A1 A2 B0 B1
"""

# These are what MPICH's Hydra shows with HYDRA_TOPO_DEBUG=1.
HYDRA = """
-hosts A:2,B:2 -n 6 -bind-to core | A0 A1 B0 B1 A2 A3
-hosts A,B -ppn 3 -n 6 -bind-to core:2 | A0-1 A2-3 A4-5 B0-1 B2-3 B4-5
-hosts A,B -n 4 -bind-to socket | A0-3 B0-3 A4-7 B4-7
-hosts A:3 -bind-to numa | A0-3 A4-7 A0-3
-hosts A:3 -bind-to rr | At0 At1 At2
-hosts A:3 -bind-to core -map-by hwthread | A0 A0 A1
-hosts A:3 -bind-to hwthread -map-by core | At0 At2 At4
-hosts A:4 -bind-to core -map-by socket | A0 A4 A1 A5
-hosts A:3 -bind-to l3cache | A0-1 A2-3 A4-5
-hosts A:2,B:2 -n 1 -bind-to core true : -n 2 | A0 A1 B0
-hosts A,B -rankmap 1,0,0,1 -n 4 -bind-to core | B0 A0 A1 B1
-hosts A,B -rankmap (vector,(1,1,2),(0,1,1)) -n 4 -bind-to core | B0 B1 A0 B2
-hosts A:1,B:2 -order-nodes descending -bind-to core | B0 B1 A0
"""

# These follow the manuals of Open MPI 4, PALS, Intel MPI and MVAPICH. None of their launchers was run.
MANUALS = """
-n 4 --map-by socket --rank-by core --bind-to core | A0 A1 A4 A5
-n 6 --map-by core --rank-by socket --bind-to core | A0 A4 A1 A5 A2 A3
-H A:2,B:2 --map-by socket --rank-by socket:span --bind-to core | A0 A4 B0 B4
-n 2 --cpu-set 2,5 | A2,5 A2,5
-n 2 --cpu-set 2-5 --bind-to core | A2 A3
--cpu-list 6,1 --bind-to cpu-list:ordered | A6 A1
-f slots -host B --bind-to core | B0 B1 B2
-f slots --nolocal -n 2 --bind-to core | B0 B1
-f limits -n 5 --bind-to none | A B A B B
-f slots -n 3 -host B --bind-to none true : -n 2 | B B B A A
-n 3 --map-by slot:PE=4 --oversubscribe | A0-3 A4-7 A0-3
-n 2 --mca rmaps_base_mapping_policy socket --mca hwloc_base_binding_policy core | A0 A4
OMPI_MCA_hwloc_base_binding_policy=none -n 2 | A A
PRTE_MCA_rmaps_default_mapping_policy=node -f slots -n 3 --bind-to core | A0 B0 A1
HYDRA_HOST_FILE=slots HYDRA_BINDING=core -n 4 | A0 A1 A2 B0
HYDRA_HOST_FILE=absent HYDRA_BINDING=core -H B --bind-to socket | B0-3
-hosts A,B -n 4 -ppn 2 -d 4 --cpu-bind depth | A0-1 A2-3 B0-1 B2-3
-n 2 -d 3 --cpu-bind core | A0-2 A3-5
-n 2 -d 8 --cpu-bind verbose,list:4-7:0,1 | A2-3 A0
-n 2 --cpu-bind mask:0xf00,3 | A4-5 A0
PALS_NRANKS=3 PALS_PPN=2 PALS_DEPTH=4 PALS_CPU_BIND=depth -f slots | A0-1 A2-3 B0-1
MPICH_RANK_REORDER_METHOD=0 -hosts A,B -ppn 2 --cpu-bind core | A0 B0 A1 B1
-f slots -rr -n 3 -binding pin=0 | A B A
-n 3 -binding cell=core;map=scatter | A0 A4 A1
I_MPI_PIN_DOMAIN=omp OMP_NUM_THREADS=4 -n 2 | A0-1 A2-3
I_MPI_PIN_DOMAIN=socket I_MPI_PIN=off -n 2 | A A
I_MPI_PIN_DOMAIN=core I_MPI_PIN_ORDER=bunch -n 4 | A0 A1 A4 A5
-genv I_MPI_PIN_DOMAIN [c,30] -n 2 | A1 A2
-env I_MPI_PIN_PROCESSOR_LIST 6,1-2 -n 3 | At6 At1 At2
I_MPI_PERHOST=1 I_MPI_HYDRA_HOST_FILE=slots I_MPI_PIN_PROCESSOR_LIST=allcores | A0 B0
MV2_CPU_MAPPING=2,3:8-11 -n 2 | A1 A4-5
MV2_CPU_BINDING_POLICY=scatter -n 3 | A0 A4 A1
MV2_CPU_BINDING_POLICY=bunch MV2_CPU_BINDING_LEVEL=socket -n 2 | A0-3 A0-3
"""


def in_cores(cpus: str) -> str:
    ranges = [(int(part.partition("-")[0]), int(part.rpartition("-")[2])) for part in cpus.split(",") if part]
    if any(first % 2 == 1 or last % 2 == 0 for first, last in ranges):
        return "t" + cpus
    return ",".join(f"{first // 2}" + f"-{last // 2}" * (last > first + 1) for first, last in ranges)


class DescribedHosts(MockHosts):
    def setUp(self) -> None:
        super().setUp()
        for name, content in FILES.items():
            self.write(name, content)

    def foresee(self, line: str, machine: Optional[dict[str, str]] = None) -> Result:
        """The line may start with variables."""
        words, env = shlex.split(re.sub(r"\bA\b", "localhost", line)), dict(machine or MACHINE)
        while words and not words[0].startswith("-"):
            env.update([words.pop(0).split("=", 1)])
        return self.run_command(MPIEXEC, "--do-not-launch", *words, "true", env=env)

    def places(self, report: str) -> str:
        found = re.findall(r"rank (\d+) on (\S+): (?:not bound|bound to CPUs ([\d,-]+\d|\d))", report)
        return " ".join(("A" if host == HOST else "B") + in_cores(cpus)
                        for _, host, cpus in sorted(found, key=lambda place: int(place[0])))

    def check(self, table: str) -> None:
        for row in table.strip().splitlines():
            line, expected = row.split(" | ")
            with self.subTest(line):
                result = self.foresee(line)
                self.assertEqual(self.places(result.stdout), expected, result.stderr)


class Placement(DescribedHosts):
    def test_as_open_mpi_does(self) -> None:
        self.check(OPEN_MPI)

    def test_as_hydra_does(self) -> None:
        self.check(HYDRA)

    def test_as_the_manuals_say(self) -> None:
        self.check(MANUALS)

    def test_hosts_do_what_was_foreseen(self) -> None:
        shell = self.write("shell", f"#!/bin/sh\nHWLOC_SYNTHETIC='{MACHINE['HWLOC_SYNTHETIC']}' sh -c \"$2 $3\"", 0o755)
        for flags, expected in (("--rankfile ranks", "B4-6 A0-1 B1-2"),
                                ("-f slots --map-by package --rank-by fill --bind-to core", "A0 A1 A4 B0 B1 B4"),
                                ("-f slots -ppn 2 --map-by pe-list=5,2:ordered --rank-by node", "A5 B5 A2 B2")):
            result = self.run_command(MPIEXEC, "-launcher-exec", shell, "--display", "map", *flags.split(), "true",
                                      env=MACHINE)
            self.assertEqual(self.places(result.stderr), expected, result.stderr)

    def test_depth_counts_cpus_by_number_and_a_domain_by_core(self) -> None:
        for line, expected in (("-n 2 -d 2", ["0-1", "2-3"]), ("I_MPI_PIN_DOMAIN=2 -n 2", ["0,4", "1,5"])):
            self.assertEqual(re.findall(r"CPUs (\S+)", self.foresee(line, INTERLEAVED).stdout), expected)

    def test_memory(self) -> None:
        for line, expected in (("--mem-bind local", ["only from 0", "only from 1"]),
                               ("--mem-bind list:1:0-1", ["only from 1", "only from 0-1"]),
                               ("PALS_MEM_BIND=prefer:1", ["first from 1"] * 2),
                               ("-membind interleave:0,1", ["interleaved over 0-1"] * 2), ("-membind none", [])):
            report = self.foresee(f"{line} -n 2").stdout.replace(" NUMA nodes", "")
            self.assertEqual(re.findall(r"memory (.*)", report), expected)

    def test_what_cannot_be_obeyed_is_refused(self) -> None:
        for line, fragment in (
            ("-n 3 --map-by slot:PE=3", "3 ranks of 3 cores each cannot fit the 8 of the host"),
            ("-n 1 --map-by package:PE=6", "cannot fit the 4 of the part"),
            ("-n 3 -d 8", "8 hardware threads each"),
            ("-n 2 --map-by slot:PE=2 --bind-to socket", "larger part"),
            ("MV2_CPU_MAPPING=0:1 --cpus-per-rank 2", "CPUs of a list"),
            ("-f slots -host c", "c is in the list of hosts, but not in the host file"),
            ("-f slots -n 7 --nooversubscribe", "room for 6"),
            ("-f limits -n 6", "max_slots"),
            ("--nolocal", "no other"),
            ("--cpu-set 8", "core 8"),
            ("--cpu-bind list:16", "CPU 16"),
            ("--cpu-bind mask:0", "mask"),
            ("--cpu-bind list:" + "0-65535:" * 20, "limit"),
            ("--mem-bind list:2", "NUMA node 2"),
            ("-membind nexttouch", "It takes none, local"),
            ("--map-by dist:device=mlx5_0", '"dist"'),
            ("--map-by rankfile", "rankfile:file=FILE"),
            ("--rankfile ranks --rank-by node", "--rank-by"),
            ("--rankfile ranks -n 4", "no line for rank 3"),
            ("--rankfile ranks -H A", "line 1: b is not among"),
            ("-hosts A,B -rankmap 0,2", "host 2"),
            ("-rankmap (vector,(0,65536,65536))", "limit"),
            ("-launcher fork -hosts A,B", "only on this host"),
            ("--bind-to core true : --bind-to socket", "holds for all programs"),
            ("-env I_MPI_PIN_DOMAIN core true :", "holds for all programs"),
            ("--launch-template 'srun %C' --bind-to core", "--bind-to has no effect"),
            ("-soft 2:4", "-soft is not supported"),
            ("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0", "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST is not supported"),
            ("I_MPI_PIN_ORDER=spread", 'I_MPI_PIN_ORDER does not know "spread"'),
            ("I_MPI_PIN=maybe", "on or off"),
            ("MPICH_RANK_REORDER_METHOD=3", '"3"'),
        ):
            with self.subTest(line[:80]):
                self.assert_one_message(self.foresee(line), 2, fragment)

    def test_a_ranks_own_job_does_not_take_the_outer_jobs_variables(self) -> None:
        env = {"HYDRA_HOST_FILE": str(self.write("far", "ant\nbee\n"))}
        self.assertEqual(self.lines(MPIEXEC, "-n", 1, MPIEXEC, "-n", 2, "printenv", "MOCK_HOST", env=env), ["ant"] * 2)


class RankFiles(DescribedHosts):
    def test_equivalent_files_give_the_same_places(self) -> None:
        for content in (
            b"rank 0=b slot=4-7\nrank 1=localhost slot=1,4\n",
            b"\xef\xbb\xbfrank 0=b slot=1:*\r\n\r\nrank 1=localhost slot=0:1;1:0\r\n",
            b"# places\r  RANK 1 = LocalHost\tSlot = 0 : 1, 1:0  # two\rRank\xc2\xa00=B slots=4 - 7",
            b"rank 0=+n1 slot=1:0-3\nrank 1=+N0 slot=4,1\n",
        ):
            with self.subTest(content):
                (self.folder / "ranks").write_bytes(content)
                self.assertEqual(self.places(self.foresee("-f slots --map-by rankfile:file=ranks").stdout), "B4-7 A1,4")

    def test_bad_line_is_named(self) -> None:
        for line in ("rank 0=b slot=1", "rank -1=b", "rank x=b", "rank 1", "1=b slot=1", "rank 1=b slot=", "rank 1=b:2",
                     "rank 1=b slot=1 2", "rank 1=b slot=2-1", "rank 1=b slot=x:1", "rank 1=b core=1", "rank 1=+n9",
                     "rank 1=-oProxyCommand=true"):
            with self.subTest(line):
                self.write("ranks", f"rank 0=b slot=0\r\n\r\n{line}\r\n")
                self.assert_one_message(self.foresee("-rf ranks"), 2, "ranks, line 3: ")

    def test_place_that_the_host_lacks(self) -> None:
        for slot, fragment in (("8", "core 8"), ("1:4", "core 4"), ("2:0", "package 2")):
            self.write("ranks", f"rank 0=b slot={slot}")
            self.assert_one_message(self.foresee("-rf ranks"), 2, f"gives rank 0 {fragment}")
