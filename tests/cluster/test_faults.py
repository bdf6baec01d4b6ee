"""Each fault ends the job in time, with one message, and leaves nothing running on any host."""

import subprocess

from cluster import HOSTS, ON_NODE1, OVER_SSH, PEERS, PROBE, PROGRAMS, RANKS, SALLOC, SRUN, ClusterTest, testbed
from support import MPIEXEC, WEFT, Word, finish, read_numbers

IMPATIENT = ["env", "WEFT_HOST_TIMEOUT=4"]
LAUNCHERS = {"ssh": OVER_SSH, "slurm": [*SALLOC, MPIEXEC]}


class FaultTest(ClusterTest):
    def start_waiting_job(self, *launcher: Word) -> subprocess.Popen[str]:
        job = self.start(*ON_NODE1, *IMPATIENT, *launcher, PROBE, "wait")
        self.assertEqual(len(read_numbers(job, RANKS)), RANKS)
        return job

    def assert_fails(self, job: subprocess.Popen[str], *fragments: str) -> None:
        job.wait(timeout=30)  # Rank 0 would take the end of its input as an order to go on.
        self.assert_one_message(finish(job), 1, *fragments)

    def mend(self, host: str) -> None:
        testbed("link", host, "up")
        for each in HOSTS:
            testbed("exec", each, "ip", "neighbour", "flush", "all")


class Faults(FaultTest):
    def test_rank_that_fails(self) -> None:
        for name, launcher in LAUNCHERS.items():
            with self.subTest(f"crash under {name}"):
                result = self.on_node1(*launcher, PROBE, "fail", "crash")
                self.assertEqual(result.returncode, 139)
                self.assertRegex(result.stderr, r"\Aweft: rank 4 on node3: killed by signal 11.*\n  rank 4 crashed.*\n"
                                                r"(    .*\n)*    main in job_probe\n\Z")
                self.assert_nothing_runs()
            for how, status, message in (("exit", 1, "MPI_Finalize"), ("abort", 7, "MPI_Abort")):
                with self.subTest(f"{how} under {name}"):
                    self.assert_one_message(self.on_node1(*launcher, PROBE, "fail", how), status, "rank 4 on node3",
                                            message)
                    self.assert_nothing_runs()

    def test_missing_program(self) -> None:
        # Each host has a /run of its own.
        testbed("exec", "node1", "cp", "/bin/sleep", "/run/job_probe")
        testbed("exec", "node2", "cp", "/bin/sleep", "/run/job_probe")
        for launcher in LAUNCHERS.values():
            self.assert_one_message(self.on_node1(*launcher, "/run/job_probe", 100), 127, "on node3", "no such file")
            self.assert_nothing_runs()

    def test_failed_ssh(self) -> None:
        for host, cause in (("node4", "Could not resolve"), ("nobody-here@node3", "Permission denied")):
            self.assert_one_message(self.on_node1(MPIEXEC, "-hosts", f"node1,node2,{host}", PROBE), 1, host, cause)
            self.assert_nothing_runs()

    def test_unreachable_host(self) -> None:
        self.addCleanup(self.mend, "node3")
        testbed("link", "node3", "down")
        self.assert_one_message(self.on_node1(*IMPATIENT, *OVER_SSH, PROBE), 1, "cannot start ranks on node3")
        self.assert_nothing_runs()

    def test_cut_link(self) -> None:
        for name, launcher in LAUNCHERS.items():
            with self.subTest(name):
                job = self.start_waiting_job(*launcher)
                testbed("link", "node3", "down")
                try:
                    job.wait(timeout=30)
                    result = finish(job)
                    self.assert_one_message(result, 1)
                    # A rank that has just sent there can notice before the launcher does.
                    self.assertRegex(result.stderr, r"lost the host node3: no answer for 4 s|"
                                                    r"cannot reach rank \d on node3 .* WEFT_HOST_TIMEOUT=4 ")
                    self.assert_nothing_runs()
                finally:
                    self.mend("node3")

    def test_cut_link_under_srun(self) -> None:
        """No launcher of Weft's is there to notice, so the ranks must."""
        for libfabric in ("libfabric.so.1", PEERS / "mpich/lib/libfabric.so.1"):
            with self.subTest(libfabric):
                job = self.start(*ON_NODE1, *IMPATIENT, f"WEFT_LIBFABRIC={libfabric}", *SRUN, "--mpi=pmi2",
                                 PROGRAMS / "protocols", "until_link_is_cut")
                self.assertEqual(job.stdout.readline(), "connected\n")
                testbed("link", "node3", "down")
                try:
                    said = next(line for line in job.stderr if line.startswith("weft: "))
                finally:
                    self.mend("node3")
                self.assertRegex(said, r"rank \d on node[12]: cannot reach rank \d on node3 \(tcp.* from tcp")
                self.assertNotEqual(job.wait(timeout=60), 0)

    def test_killed_launcher(self) -> None:
        for launcher in LAUNCHERS.values():
            at = launcher.index(MPIEXEC)
            self.start_waiting_job(*launcher[:at], "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *launcher[at:])
            testbed("exec", "node1", "kill", "-KILL", (self.folder / "pid").read_text().strip())
            self.assert_nothing_runs()


class Diagnosis(FaultTest):
    def test_deadlock(self) -> None:
        for launcher in LAUNCHERS.values():
            result = self.on_node1(*launcher, PROGRAMS / "scenes", "receive_first")
            self.assertEqual(result.returncode, 1)
            self.assertIn("0 -> 1 -> 2 -> 3 -> 4 -> 0", result.stderr)
            self.assert_nothing_runs()

    def test_status_under_srun(self) -> None:
        job = self.start(*ON_NODE1, *SRUN, "--mpi=pmi2", PROBE, "wait")
        read_numbers(job, RANKS)
        self.assert_soon(lambda: "waits for" in testbed("exec", "node3", str(WEFT), "status"), "a waiting rank")
        self.assertEqual(finish(job).returncode, 0)

    def test_doctor_on_healthy_hosts(self) -> None:
        for launcher in (OVER_SSH, [*SRUN, "--mpi=pmi2"], [*SRUN, "--mpi=pmix"]):
            result = self.on_node1(*launcher, WEFT, "doctor")
            self.assertEqual(result.returncode, 0, result)
            self.assertIn("3 of 3 tested links work", result.stdout)

    def test_doctor_under_srun_without_pmi(self) -> None:
        result = self.on_node1(*SRUN, "--mpi=none", WEFT, "doctor")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"fatal +launcher: srun started 5 tasks with no PMI.*\n +-> Add --mpi=pmi2")

    def test_doctor_names_the_host_without_libfabric(self) -> None:
        odd = 'if [ "$(hostname)" = node2 ]; then export WEFT_LIBFABRIC=/nowhere; fi; exec "$0" doctor'
        result = self.on_node1(*OVER_SSH, "sh", "-c", odd, WEFT)
        self.assertEqual(result.returncode, 1)
        self.assertIn("network on node2: there is no libfabric", result.stdout)
        self.assertIn("The odd one out: node2\n", result.stdout)

    def test_doctor_names_an_unreachable_host(self) -> None:
        self.addCleanup(self.mend, "node3")
        testbed("link", "node3", "down")
        self.assert_one_message(self.on_node1(*IMPATIENT, *OVER_SSH, WEFT, "doctor"), 1, "cannot start ranks on node3")

    def test_doctor_names_a_host_that_only_the_launcher_reaches(self) -> None:
        rules = [["to", "10.77.0.0/24", "ipproto", "tcp", "sport", "22", "lookup", "main", "priority", "1"],
                 ["to", "10.77.0.0/24", "blackhole", "priority", "2"]]
        for rule in rules:
            testbed("exec", "node3", "ip", "rule", "add", *rule)
            self.addCleanup(testbed, "exec", "node3", "ip", "rule", "delete", *rule)
        result = self.on_node1(*OVER_SSH, WEFT, "doctor")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, "cannot reach rank . on node3")
        self.assertIn("The odd one out: node3\n", result.stdout)


class LostHosts(FaultTest):
    def test_crash(self) -> None:
        for launcher, survivors in ((LAUNCHERS["slurm"], 2), ([MPIEXEC, "-hosts", "node1:2,node2:3"], 1)):
            job = self.start_waiting_job(*launcher)
            testbed("crash", HOSTS[survivors])
            self.assert_fails(job, HOSTS[survivors])
            self.assert_nothing_runs(HOSTS[:survivors])
