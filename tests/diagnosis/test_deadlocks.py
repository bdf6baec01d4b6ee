"""A stuck job ends with a report, and a slow one does not. The jobs of a test run together, since they mostly sleep."""

import os
import signal
import time

from jobs import ON_MOCK_HOSTS, PROGRAMS, SCENES, TRANSPORTS, line_of
from support import MPIEXEC, WEFT, ToolTest, finish, read_numbers

# By scene: the ranks, and patterns for the report.
DEADLOCKS = {
    "receive_first": (3, f"ranks 0-2 are in MPI_Recv, called at scenes.c:{line_of('MPI_Recv')} in receive_from",
                      "rank 2 waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD", "0 -> 1 -> 2 -> 0"),
    "send_first": (2, "in MPI_Send,", "rank 0 waits for rank 1 to receive 4194304 bytes with tag 3",
                   "use MPI_Sendrecv"),
    "synchronous_sends": (1, "rank 0 is in MPI_Ssend", "Rank 0 waits for itself"),
    "any_source": (2, "in MPI_Probe", "ranks 0-1 wait for a message from any rank with any tag"),
    "wrong_tag": (2, "in MPI_Sendrecv",
                  "rank 0 has a message of 4 bytes from rank 1 with tag 8 on MPI_COMM_WORLD, but asks for tag 7"),
    "wrong_source": (3, "rank 0 has a message of 4 bytes from rank 2 with tag 7 .* but asks rank 1"),
    "wrong_communicator": (2, r'from rank 0 with tag 7 on "ocean\?", but asks on MPI_COMM_WORLD'),
    "any_of_two": (2, "in MPI_Waitany", "rank 1 with tag 0 on MPI_COMM_WORLD, or a message from rank 1 with tag 1"),
    "finalized_peer": (2, "rank 0 is in MPI_Recv", "rank 1 is in MPI_Finalize",
                       "Rank 0 waits for rank 1, which has called MPI_Finalize"),
    "missing_from_collective": (4, "ranks 0-2 are in MPI_Allreduce", r"for rank 3 to join MPI_Allreduce \(4 bytes\)"),
    "crossed_communicators": (2, 'rank 0 waits for rank 1 to join MPI_Barrier on "air"', 'MPI_Barrier on "sea"'),
    "window_epoch": (2, "in MPI_Win_start", "rank 0 waits for rank 1 to begin or end its epoch"),
    "window_lock": (2, "ranks 0-1 are in MPI_Win_", "0 -> 1 -> 0"),
    "all_threads": (2, "from rank 1 with tag 7", "from rank 1 with tag 8"),
}

MISMATCHES = {
    "other_operation": ("called MPI_Barrier", "called MPI_Allreduce"),
    "other_first_operation": ("called MPI_Barrier", "called MPI_Scatter"),
    "other_size": (r"called MPI_Bcast \(root 0, 80 bytes\)", "40 bytes"),
    "all_are_root": (r"called MPI_Bcast \(root", r"called MPI_(Bcast \(root 1|Finalize)"),
    "none_is_root": (r"rank 0 called MPI_Bcast \(root 1", r"rank 1 called MPI_Bcast \(root 0"),
    "other_gather_root": (r"rank 0 called MPI_Gather \(root 0\) but rank 1 called MPI_Gather \(root 1\)",),
    "other_form": ("rank 0 called MPI_Barrier but rank 1 called its nonblocking form",),
    "stray_block": ("called MPI_Alltoallv but rank 0 is in an earlier or a later call",),
    "finalized_in_collective": ("called MPI_Barrier", "called MPI_Finalize"),
}

SLOW = ["computes", "sleeps", "reads_input", "polls", "is_stopped", "has_another_thread", "plays_slowly", "accepts"]


class Deadlocks(ToolTest):
    def assert_report(self, job, *patterns):
        result = finish(job)
        self.assertEqual(result.returncode, 1, result.stderr)
        for pattern in patterns:
            self.assertRegex(result.stderr, pattern)
        return result.stderr

    def test_each_kind_is_reported(self):
        cases = {scene: (ranks, r"\Aweft: deadlock", *rest) for scene, (ranks, *rest) in DEADLOCKS.items()}
        cases |= {scene: (2, "not match", *patterns) for scene, patterns in MISMATCHES.items()}
        for transport, env in TRANSPORTS.items():
            jobs = {scene: self.start(MPIEXEC, "-n", case[0], SCENES, scene, env=env) for scene, case in cases.items()}
            for scene, job in jobs.items():
                with self.subTest(f"{scene} over {transport}"):
                    self.assert_report(job, *cases[scene][1:])

    def test_large_and_other_jobs(self):
        many = self.start(MPIEXEC, "-n", 100, SCENES, "receive_first", env=TRANSPORTS["shm"])
        in_a_tree = self.start(MPIEXEC, "-hosts", "a:2,b:1,c:2", SCENES, "missing_from_collective",
                               env=ON_MOCK_HOSTS | {"WEFT_FAN_OUT": "1"})
        in_upcxx = self.start(MPIEXEC, "-n", 2, PROGRAMS / "pgas_jobs", "unkept_promise", env=TRANSPORTS["shm"])
        left_running = self.start(MPIEXEC, "-n", 2, SCENES, "receive_first",
                                  env=TRANSPORTS["shm"] | {"WEFT_END_DEADLOCKS": "off"})
        report = self.assert_report(many, "ranks 0-99 are in MPI_Recv", "ranks 3-99 wait likewise", r"\(94 more\) -> 0")
        self.assertLess(len(report.splitlines()), 9)
        self.assert_report(in_a_tree, "ranks 0-3 are in MPI_Allreduce", "rank 4 is in MPI_Recv")
        self.assert_report(in_upcxx, r"ranks 0-1 are in a UPC\+\+ wait, called at (pgas_jobs|jobs\.cpp)")
        self.assertTrue(any("left running" in line for line in left_running.stderr))
        self.assertIn("ranks 0-1 are in MPI_Recv", self.output(WEFT, "status"))
        self.assertIsNone(left_running.poll())

    def test_no_false_alarm(self):
        jobs, stopped = {}, []
        for transport, env in TRANSPORTS.items():
            (self.folder / transport).mkdir()
            for scene in SLOW:
                jobs[scene, transport] = self.start(MPIEXEC, "-n", 2, "-wdir", transport, SCENES, scene, env=env)
        for (scene, transport), job in jobs.items():
            [waiter] = read_numbers(job, 1)
            if scene == "is_stopped":
                stopped.append(waiter)
        time.sleep(1)
        for waiter in stopped:
            os.kill(waiter, signal.SIGSTOP)
        for transport in TRANSPORTS:
            self.write(f"{transport}/stopped", "")

        # An alarm would have come by the time that two real deadlocks have been found, one after the other.
        for _ in range(2):
            self.assert_report(self.start(MPIEXEC, "-n", 2, SCENES, "receive_first", env=TRANSPORTS["shm"]), "deadlock")
        self.assertEqual([name for name, job in jobs.items() if job.poll() is not None], [])
        for waiter in stopped:
            os.kill(waiter, signal.SIGCONT)
        for transport in TRANSPORTS:
            self.write(f"{transport}/go", "")
            self.output(MPIEXEC, "-n", 1, "-wdir", transport, SCENES, "connects")
        for name, job in jobs.items():
            result = finish(job)
            self.assertEqual((result.returncode, result.stderr), (0, ""), name)
