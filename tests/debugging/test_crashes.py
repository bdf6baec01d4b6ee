"""A crash names its place, once for all ranks that died alike."""

import shutil
import sys
import unittest

from jobs import PROGRAMS, TRANSPORTS
from places import LAYOUTS, MISHAPS, place_of
from support import MPIEXEC, TREE, ToolTest

BAD_STORE = f"    store at {place_of('bad store')}\n    relax at {place_of('inlined call')}\n"

FORTRAN = """program heat
  use mpi_f08
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 1) call relax()
  call MPI_Finalize()
contains
  subroutine relax()
    integer, pointer :: cell => null()
    cell = 1
  end subroutine
end program
"""

PYTHON = """import ctypes, os, sys
mpi = ctypes.CDLL(sys.argv[1])
mpi.MPI_Init(None, None)
def relax():
    ctypes.string_at(8)
if os.environ["PMI_RANK"] == "1":
    relax()
mpi.MPI_Finalize()
"""


class Crashes(ToolTest):
    def crash(self, *command, status=139, env=TRANSPORTS["shm"]):
        result = self.run_command("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", MPIEXEC, *command, env=env)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def test_one_rank(self):
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                self.assertRegex(self.crash(*flags, MISHAPS, "one", env=env),
                                 r"\Aweft: rank 1 on \S+: killed by signal 11 .*\n"
                                 r"  rank 1 crashed \(Segmentation fault\) on address 0x8:\n" + BAD_STORE +
                                 r"    main at mishaps.c:\d+\n\Z")

    def test_ranks_that_died_alike_share_a_stack(self):
        # The job goes on until all have crashed, however busy the machine.
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                result = self.run_command(MPIEXEC, "--continuous", *flags, MISHAPS, "two_ways", env=env)
                self.assertIn("  ranks 0,2-3 crashed (Segmentation fault), the first of them on address 0x8:\n" +
                              BAD_STORE + f"    main at {place_of('all crash')}\n", result.stderr)
                self.assertRegex(result.stderr, r"  rank 1 crashed \(Floating point exception\):\n(.*\n)*    divide at")
                self.assertEqual(result.stderr.count("crashed"), 2)

    def test_before_init_behind_a_script_and_by_preloading(self):
        self.assertIn(BAD_STORE + f"    main at {place_of('before init')}\n", self.crash("-n", 1, MISHAPS, "early"))
        self.assertIn(BAD_STORE, self.crash("-n", 2, "sh", "-c", '"$0" one; exit 5', MISHAPS, status=5))
        self.assertIn(BAD_STORE, self.crash("-n", 1, MISHAPS, "alike", env={"WEFT_REDIRECT": "preload"}))

    def test_stack_overflow(self):
        report = self.crash("-n", 1, "sh", "-c", 'ulimit -s 8192; exec "$0" overflow', MISHAPS)
        self.assertRegex(report, r"descend at mishaps.c:\d+, recursively")
        self.assertLess(report.count("\n"), 8)

    def test_call_through_a_null_pointer(self):
        self.assertIn(f"    0x0, which is in no file\n    main at {place_of('bad call')}\n",
                      self.crash("-n", 1, MISHAPS, "bad_call"))

    def test_several_threads_at_once(self):
        self.assertTrue(self.crash("-n", 1, MISHAPS, "threads").endswith("on address 0x8:\n" + BAD_STORE))

    def test_program_without_debugging_information(self):
        program = shutil.copy(MISHAPS, self.folder / "bare")
        env = {"LD_LIBRARY_PATH": str(TREE / "lib")}
        self.output("strip", "--strip-debug", program)
        self.assertIn("    relax in bare\n    main in bare\n", self.crash("-n", 1, program, "alike", env=env))
        self.output("strip", program)
        self.assertRegex(self.crash("-n", 1, program, "alike", env=env), r"0x8:\n    bare\+0x[0-9a-f]+\n")

    def test_rank_that_the_job_outlives(self):
        report = self.crash("--with-ft", "ulfm", "-n", 2, MISHAPS, "one", status=0)
        self.assertRegex(report, "The other ranks go on\n  rank 1 crashed.*\n" + BAD_STORE)

    def test_own_handler_is_kept(self):
        result = self.run_command(MPIEXEC, "-n", 1, MISHAPS, "handled")
        self.assertEqual(result.stdout, "own handler\n")
        self.assert_one_message(result, 3, "exited with status 3")

    def test_off_installs_no_handler(self):
        off = {"WEFT_CRASH_STACKS": "off"}
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 1, MISHAPS, "alike", env=off), 139, "signal 11")
        self.assertRegex(self.output(MPIEXEC, "-n", 1, "cat", "/proc/self/status", env=off), r"SigCgt:\t0+\n")

    def test_cxx(self):
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                self.assertIn(f"    solver::Grid::at at {place_of('the throw', 'uncaught.cpp')}\n",
                              self.crash(*flags, PROGRAMS / "uncaught", status=134, env=env))

    @unittest.skipUnless((TREE / "include/mpi_f08.mod").exists(), "built without gfortran")
    def test_fortran(self):
        source = self.write("heat.f90", FORTRAN)
        # gfortran's own handler prints a stack, unless it is told not to.
        for flag, place in (("-fbacktrace", r"heat.f90:11\n"), ("-fno-backtrace", "    relax at heat.f90:11\n")):
            self.output(TREE / "bin/mpifort", "-g", flag, source, "-o", "heat")
            for name, (flags, env) in LAYOUTS.items():
                with self.subTest(name, flag=flag):
                    self.assertRegex(self.crash(*flags, "./heat", env=env), place)

    def test_python(self):
        script = self.write("heat.py", PYTHON)
        for name, (flags, env) in LAYOUTS.items():
            with self.subTest(name):
                report = self.crash(*flags, sys.executable, script, TREE / "lib/libmpi.so.12", env=env)
                self.assertRegex(report, r"\Aweft: .*\n  rank 1 crashed.*\n(    .*\n)*    .*(ffi_call|ctypes).*\n"
                                         r"(    .*\n)*    relax at heat.py:5\n    <module> at heat.py:7\n\Z")

    def test_python_can_put_a_handler_back(self):
        script = ("import ctypes, signal, sys; ctypes.CDLL(sys.argv[1]);"
                  "signal.signal(signal.SIGABRT, signal.signal(signal.SIGABRT, print))")
        for route in ("audit", "preload"):
            self.output(MPIEXEC, "-n", 1, sys.executable, "-c", script, TREE / "lib/libmpi.so.12",
                        env={"WEFT_REDIRECT": route})

    def test_crash_of_a_child_is_not_the_ranks(self):
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 1, MISHAPS, "child"), 1, "exited with status 1")

    def test_under_valgrind(self):
        report = self.crash("-n", 1, "valgrind", "-q", MISHAPS, "early")
        self.assertIn("Invalid write of size 4", report)
