"""The MPIR interface, with gdb in the place of a parallel debugger."""

import re
import shlex

from places import LAYOUTS, MISHAPS
from support import HOST, MPIEXEC, ToolTest, finish, read_numbers

GDB = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-iex", "set print elements 0",
       "-iex", "set print repeats 0", "-iex", "set language c", "-iex", "set debug-file-directory /nowhere"]
SHOW_TABLE = ["print MPIR_debug_state", "print *MPIR_proctable@MPIR_proctable_size"]


def orders(*commands):
    return [word for command in commands for word in ("-ex", command)]


class Debuggers(ToolTest):
    def table_in(self, output, layout):
        self.assertIn("$1 = 1\n", output)
        rows = re.findall(r'host_name = \S+ "(.*?)", executable_name = \S+ "(.*?)", pid = (\d+)', output)
        self.assertEqual([row[:2] for row in rows],
                         [(host, str(MISHAPS)) for host in ("abcc" if layout == "hosts" else [HOST] * 4)])
        return [int(row[2]) for row in rows]

    def test_launching(self):
        self.write("go", "")
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                run = f"run {shlex.join(map(str, [*flags, MISHAPS, 'stall']))} >printed"
                commands = orders("break main", run, "set var MPIR_being_debugged = 1", "break MPIR_Breakpoint",
                                  "continue", *SHOW_TABLE, "shell sleep 0.5; cp printed early", "continue")
                # LeakSanitizer fails in a process that is traced.
                unchecked = {**env, "LSAN_OPTIONS": "detect_leaks=0"}
                output = self.run_command(*GDB, *commands, MPIEXEC, env=unchecked).stdout
                # Each rank prints its process after MPI_Init.
                self.assertEqual((self.folder / "early").read_text(), "")
                self.assertCountEqual(map(int, (self.folder / "printed").read_text().split()),
                                      self.table_in(output, name))
                self.assertIn("exited normally", output)

    def test_attaching(self):
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                job = self.start(MPIEXEC, *flags, MISHAPS, "stall", env=env)
                ranks = read_numbers(job, 4)
                result = self.run_command(*GDB, "-p", job.pid, *orders(*SHOW_TABLE))
                if "ptrace: Operation not permitted" in result.stderr:
                    self.skipTest("this system lets debuggers attach only to their children")
                table = self.table_in(result.stdout, name)
                self.assertCountEqual(table, ranks)
                self.assertRegex(self.run_command(*GDB, "-p", table[0], "-ex", "backtrace").stdout, r" compute \(\)")
                self.write("go", "")
                self.assertEqual(finish(job).returncode, 0)
                (self.folder / "go").unlink()
