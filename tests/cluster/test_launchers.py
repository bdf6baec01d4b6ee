"""Programs that check their own answers, on three hosts, under each launcher."""

from pathlib import Path

from cluster import OVER_SSH, PEERS, PROBE, PROGRAMS, RANKS, SALLOC, SRUN, ClusterTest
from support import MPIEXEC, TREE, WEFT, Word

CHECKED = [PROGRAMS / "point_to_point_mpi", PROGRAMS / "communicators_mpi_abi"]
# These take longer, and do not depend on the launcher.
CHECKED_ONCE = [TREE / "examples/halo", PROGRAMS / "collectives_mpi", PROGRAMS / "reductions_mpi",
                PROGRAMS / "requests_mpi", PROGRAMS / "reduction_order_mpi"]
ALL_BUT_ONE_HOST_TESTS = "--gtest_filter=-*OfOneHost*"
PRTERUN = [PEERS / "openmpi/bin/prterun", "--allow-run-as-root", "--prefix", PEERS / "openmpi", "--bind-to", "none",
           "--host", "node1:1,node2:3,node3:1", "-n", RANKS]
SUMS = [f"rank {rank} of {RANKS}: sum {sum(range(RANKS))}, program 0" for rank in range(RANKS)]


class Launchers(ClusterTest):
    def assert_one_world(self, *command: Word) -> None:
        result = self.on_node1(*command)
        self.assertEqual((result.returncode, sorted(result.stdout.splitlines())), (0, SUMS), result.stderr)

    def check(self, *launcher: Word, programs: list[Path] = CHECKED) -> None:
        hosts = self.on_node1(*launcher, "hostname").stdout.split()
        self.assertEqual((len(hosts), len(set(hosts))), (RANKS, 3), hosts)
        self.assert_one_world(*launcher, PROBE)
        for program in programs:
            with self.subTest(program.name):
                result = self.on_node1(*launcher, program, *[ALL_BUT_ONE_HOST_TESTS] * (program.parent == PROGRAMS))
                self.assertEqual(result.returncode, 0, result.stdout[-2000:] + result.stderr[-2000:])
        self.assert_nothing_runs()

    def test_ssh(self) -> None:
        self.check(*OVER_SSH, programs=CHECKED + CHECKED_ONCE)

    def test_ssh_from_host_to_host_with_ranks_dealt_in_turn(self) -> None:
        self.check("env", "WEFT_FAN_OUT=1", *OVER_SSH, "--map-by", "node")

    def test_mpiexec_in_salloc(self) -> None:
        self.check(*SALLOC, MPIEXEC)

    def test_template_in_salloc(self) -> None:
        self.check(*SALLOC, MPIEXEC, "--launch-template", "srun -n %N -- %C", programs=[])

    def test_srun_pmi2(self) -> None:
        self.check(*SRUN, "--mpi=pmi2")

    def test_srun_pmix(self) -> None:
        self.check(*SRUN, "--mpi=pmix")

    def test_libpmi2(self) -> None:
        self.check("env", "WEFT_PMI=pmi2", *SRUN, "--mpi=pmi2")

    def test_hydra(self) -> None:
        self.check(PEERS / "mpich/bin/mpiexec.hydra", "-hosts", "node1:1,node2:3,node3:1", "-n", RANKS)

    def test_prterun(self) -> None:
        self.check(*PRTERUN, "-x", f"WEFT_LIBFABRIC={PEERS}/openmpi/lib/libfabric.so.1")

    def test_hosts_with_different_libfabrics_are_refused(self) -> None:
        """prterun puts its own libraries on the loader's path, but only on the other hosts."""
        result = self.on_node1(*PRTERUN, PROBE)
        self.assertRegex(result.stderr, r"node1 has version 1 of libfabric .* has version 2 .* WEFT_LIBFABRIC")
        self.assertNotEqual(result.returncode, 0)

    def test_pbs_nodefile(self) -> None:
        nodes = self.write("nodes", "node1\nnode2\nnode2\nnode2\nnode3\n")
        self.check("env", f"PBS_NODEFILE={nodes}", MPIEXEC)
        self.assert_one_world(TREE / "bin/mpirun_rsh", "-export", "-hostfile", nodes, "-np", RANKS, "A=1", PROBE)

    def test_program_built_with_mpich(self) -> None:
        mpich = PEERS / "mpich"
        source = self.write("version.c", """#include <mpi.h>
            #include <stdio.h>
            #include <string.h>
            int main(void) {
              char version[MPI_MAX_LIBRARY_VERSION_STRING];
              int size, length;
              MPI_Init(NULL, NULL);
              MPI_Comm_size(MPI_COMM_WORLD, &size);
              MPI_Get_library_version(version, &length);
              printf("%.4s %d\\n", strstr(version, "Weft"), size);
              return MPI_Finalize();
            }""")
        self.output(mpich / "bin/mpicc", source, "-o", "version", env={"MPICH_CC": "cc"})
        for launcher in (OVER_SSH, [*SRUN, "--mpi=pmi2", WEFT, "exec"]):
            self.assertEqual(self.on_node1(*launcher, "./version").stdout, f"Weft {RANKS}\n" * RANKS)

    def test_upcxx(self) -> None:
        over_ssh = [TREE / "bin/upcxx-run", "-n", 4, "-N", 2, "-ssh-servers", "node2,node3"]
        srun = ["srun", "--quiet", "--mpi=pmi2", "--nodes=2", "--ntasks=4"]
        by_template = ["env", "PMIRUN_CMD=srun --quiet -N %M -n %N %C", *over_ssh[:5]]
        for launcher in (over_ssh, srun, by_template):
            result = self.on_node1(*launcher, TREE / "examples/hash_table")
            self.assertEqual((result.returncode, result.stdout), (0, "4 ranks in 2 local teams hold 40000 entries; "
                                                                     "0 lookups were wrong\n"), result.stderr)
        for program in (TREE / "examples/mpi_and_upcxx", PROGRAMS / "pgas"):
            result = self.on_node1(*srun, program)
            self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        self.assert_nothing_runs()

    def test_busy_manager_hears_every_worker_of_two_hosts(self) -> None:
        result = self.on_node1(MPIEXEC, "-n", 1, PROGRAMS / "disconnected_mpi", "workers", "node1:80,node2:80", 160)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_failure_after_a_session_is_no_missing_finalize(self) -> None:
        for launcher in (OVER_SSH, [*SRUN, "--mpi=pmi2"], [*SRUN, "--mpi=pmix"]):
            for scene in ("fail", "fail_early"):
                result = self.on_node1(*launcher, PROGRAMS / "sessions_mpi", scene)
                self.assertNotIn(result.returncode, (0, 124), result.stderr)
                self.assertNotIn("MPI_Finalize", result.stderr)

    def test_tasks_that_cannot_connect_never_run_alone(self) -> None:
        result = self.on_node1(*SRUN, "--mpi=none", PROBE)
        self.assertEqual((result.stdout, result.stderr.count("weft: ")), ("", 1), result.stderr)
        self.assertIn("--mpi=pmi2", result.stderr)
        self.assertNotEqual(result.returncode, 0)

    def test_no_launcher(self) -> None:
        self.assertEqual(self.on_node1(PROBE).stdout, "rank 0 of 1: sum 0, program 0\n")

    def test_words_arrive_unchanged(self) -> None:
        odd = "a  b'c\"d\n$HOME `x` \\ *"
        (self.folder / odd).mkdir()
        rank = ["sh", "-c", '[ "$A" = "$1" ] && [ "${PWD##*/}" = "$1" ] && [ "$(pwd -P)" = "$PWD" ]', "sh", odd]
        for launcher in (OVER_SSH, [*SALLOC, MPIEXEC]):
            result = self.on_node1(*launcher, "-wdir", odd, *rank, env={"A": odd})
            self.assertEqual((result.returncode, result.stderr), (0, ""))
