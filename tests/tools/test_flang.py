"""The Fortran tests, built with LLVM's Flang where that is installed."""

import shutil
import unittest

from support import MPIEXEC, SOURCE, TREE, ToolTest

FLANG = shutil.which("flang-new-19") or shutil.which("flang")
TESTS = SOURCE / "tests/mpi/fortran"


@unittest.skipUnless(FLANG, "Flang is not installed")
class Flang(ToolTest):
    def test_both_modules(self):
        compile_ = [TREE / "bin/mpifort", f"-fc={FLANG}"]
        env = {"WEFT_FORTRAN_MODULES": str(self.folder / "modules")}
        self.output(*compile_, "--make-modules", env=env)
        programs = [[f"-D{binding}", TESTS / f"{subject}.F90"] for binding in ("MPI_MODULE", "MPI_F08")
                    for subject in ("arguments", "callbacks", "files")]
        for arguments in (*programs, [TESTS / "sections.f90"]):
            with self.subTest(arguments):
                self.output(*compile_, "-w", TESTS / "checks.f90", *arguments, "-o", "program", env=env)
                self.output(MPIEXEC, "-n", 3, "./program")
