"""`weft status`, and what is said about settings."""

import os
import re
import shutil
import signal

from jobs import PROGRAMS, SCENES, TRANSPORTS, line_of
from support import MPIEXEC, TREE, WEFT, ToolTest, finish, read_numbers


class Status(ToolTest):
    def start_scene(self, *launcher, scene):
        """Under a name of its own, since other tests' jobs are running too."""
        self.program = shutil.copy(SCENES, self.folder / self.folder.name)
        env = TRANSPORTS["shm"] | {"LD_LIBRARY_PATH": str(TREE / "lib")}
        return self.start(*launcher, self.program, scene, env=env)

    def assert_shown(self, pattern):
        def is_shown():
            own = re.search(rf"^{self.folder.name}:.*\n(  .*\n)*", self.output(WEFT, "status"), re.MULTILINE)
            return own and re.search(pattern, own[0])
        self.assert_soon(is_shown, pattern)

    def test_running_waiting_and_stopped_ranks(self):
        job = self.start_scene(MPIEXEC, "-n", 2, scene="sleeps")
        [waiter] = read_numbers(job, 1)
        self.assert_shown(f"ranks 0-1 of 2.*\n  rank 0 is running\n  rank 1 is in MPI_Recv, called at scenes.c:"
                          f"{line_of('MPI_Recv')}.*\n    rank 1 waits for a message from rank 0 with tag 0")
        os.kill(waiter, signal.SIGSTOP)
        self.assert_shown("rank 1 is stopped")
        os.kill(waiter, signal.SIGCONT)
        self.write("go", "")
        self.assertEqual(finish(job).returncode, 0)
        self.assertNotIn(self.folder.name, self.output(WEFT, "status"))

    def test_without_a_launcher(self):
        self.start_scene(scene="receive_first")
        self.assert_shown("Rank 0 waits for itself")

    def test_says_why_a_job_is_not_ended(self):
        self.start_scene(MPIEXEC, "-n", 2, scene="has_another_thread")
        self.assert_shown("another thread may still call MPI")


class Settings(ToolTest):
    JOB = [MPIEXEC, "-n", 3, PROGRAMS / "known_traffic", 1, 0, "ring"]

    def test_mistyped_name_gets_one_warning(self):
        for command in (self.JOB, [WEFT, "settings"]):
            self.assert_one_message(self.run_command(*command, env={"WEFT_KERNL_COPY": "off"}), 0,
                                    "WEFT_KERNL_COPY is not a setting; the nearest is WEFT_KERNEL_COPY")

    def test_bad_value_names_the_allowed_ones(self):
        for name, allowed in (("WEFT_GPU_IPC", "on or off"), ("WEFT_END_DEADLOCKS", "on or off"),
                              ("WEFT_INITIAL_ERRHANDLER", "mpi_errors_abort or mpi_errors_return")):
            for command in (self.JOB, [WEFT, "settings"]):
                self.assert_one_message(self.run_command(*command, env={name: "maybe"}), 1, name, '"maybe"', allowed)
