"""Each fault ends the job in time, with one message, and leaves nothing running on any host."""

import subprocess

from cluster import HOSTS, ON_NODE1, OVER_SSH, PROBE, RANKS, SALLOC, ClusterTest, testbed
from support import MPIEXEC, Word, finish, read_numbers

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
            for how, status, message in (("crash", 139, "killed by signal 11"), ("exit", 1, "MPI_Finalize"),
                                         ("abort", 7, "MPI_Abort")):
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
                    self.assert_fails(job, "lost the host node3: no answer for 4 s")
                    self.assert_nothing_runs()
                finally:
                    self.mend("node3")

    def test_killed_launcher(self) -> None:
        for launcher in LAUNCHERS.values():
            at = launcher.index(MPIEXEC)
            self.start_waiting_job(*launcher[:at], "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *launcher[at:])
            testbed("exec", "node1", "kill", "-KILL", (self.folder / "pid").read_text().strip())
            self.assert_nothing_runs()


class LostHosts(FaultTest):
    def test_crash(self) -> None:
        for launcher, survivors in ((LAUNCHERS["slurm"], 2), ([MPIEXEC, "-hosts", "node1:2,node2:3"], 1)):
            job = self.start_waiting_job(*launcher)
            testbed("crash", HOSTS[survivors])
            self.assert_fails(job, HOSTS[survivors])
            self.assert_nothing_runs(HOSTS[:survivors])
