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


def described_object(kind: str, cpus: int, nodes: int, number: int, *children: str) -> str:
    sets = " ".join(f'{prefix}cpuset="{cpus:#x}" {prefix}nodeset="{nodes:#x}"'
                    for prefix in ("", "complete_", "allowed_")[:3 if kind == "Machine" else 2])
    return f'<object type="{kind}" os_index="{number}" {sets}>\n{"".join(children)}</object>\n'


class Gpus(ToolTest):
    def machine(self, pci_type: str) -> dict[str, str]:
        """Two packages of two cores. GPUs 0 and 1 are near the second package, and 2 and 3 near the first."""
        def package(number: int) -> str:
            cpus, node = 3 << 2 * number, 1 << number
            cores = [described_object("PU", 1 << cpu, node, cpu) for cpu in (2 * number, 2 * number + 1)]
            gpus = [f'<object type="PCIDev" pci_busid="0000:0{bus}:00.0" pci_type="{pci_type} [0000:0000] a1"/>\n'
                    for bus in (3 - 2 * number, 4 - 2 * number)]
            return described_object("Package", cpus, node, number, described_object("NUMANode", cpus, node, number),
                                    *cores, *gpus)

        file = self.folder / "machine.xml"
        machine = described_object("Machine", 15, 3, 0, package(0), package(1))
        file.write_text(f'<?xml version="1.0"?>\n<topology version="2.0">\n{machine}</topology>\n')
        return {"HWLOC_XMLFILE": str(file)}

    def shown(self, variable: str, flags: str, env: dict[str, str]) -> str:
        lines = self.lines(MPIEXEC, "-l", *flags.split(), "printenv", variable, env=env)
        return " ".join(line.split()[1] for line in lines)

    def test_ranks_get_the_nearest(self) -> None:
        nvidia = self.machine("0302 [10de:20b0]")
        for flags, expected in (("-n 4 --bind-to core --gpus-per-rank 1", "2 3 0 1"),
                                ("-n 4 --bind-to core --map-by package --gpus-per-rank 1", "2 0 3 1"),
                                ("-n 2 --bind-to package --gpus-per-rank 2", "2,3 0,1"),
                                ("-n 2 --bind-to package --gpus-per-rank 3", "2,3,0 0,1,2"),
                                ("-n 6 --gpus-per-rank 1", "0 1 2 3 0 1")):
            with self.subTest(flags):
                self.assertEqual(self.shown("CUDA_VISIBLE_DEVICES", flags, nvidia), expected)
        amd = self.machine("0380 [1002:740c]")
        self.assertEqual(self.shown("ROCR_VISIBLE_DEVICES", "-n 2 --bind-to package --gpus-per-rank 1", amd), "2 0")

    def test_a_batch_systems_list_is_kept_to(self) -> None:
        env = self.machine("0302 [10de:20b0]") | {"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b"}
        self.assertEqual(self.shown("CUDA_VISIBLE_DEVICES", "-n 3 --gpus-per-rank 1", env), "GPU-a GPU-b GPU-a")

    def test_too_few_are_an_error(self) -> None:
        for pci_type, message in (("0302 [10de:20b0]", "has only 4"), ("0200 [10de:0001]", "has no NVIDIA or AMD GPU")):
            result = self.run_command(MPIEXEC, "-n", "1", "--gpus-per-rank", "5", "true", env=self.machine(pci_type))
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(message, result.stderr)
