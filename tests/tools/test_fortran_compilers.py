"""The Fortran tests, built with LLVM's Flang and Intel's ifx where those are installed."""

import shutil
import unittest

from support import MPIEXEC, SOURCE, TREE, ToolTest

FLANG = shutil.which("flang-new-19") or shutil.which("flang")
IFX = shutil.which("ifx")
TESTS = SOURCE / "tests/mpi/fortran"


def programs_in(*bindings):
    return [[f"-D{binding}", TESTS / f"{subject}.F90"] for binding in bindings
            for subject in ("arguments", "callbacks", "files")]


class OtherCompilers(ToolTest):
    def build_and_run(self, command, programs):
        compile_ = [TREE / "bin/mpifort", *command]
        env = {"WEFT_FORTRAN_MODULES": str(self.folder / "modules")}
        self.output(*compile_, "--make-modules", env=env)
        for arguments in programs:
            with self.subTest(arguments):
                self.output(*compile_, "-w", TESTS / "checks.f90", *arguments, "-o", "program", env=env)
                self.output(MPIEXEC, "-n", 3, "./program")

    @unittest.skipUnless(FLANG, "Flang is not installed")
    def test_flang(self):
        self.build_and_run([f"-fc={FLANG}"], [*programs_in("MPI_MODULE", "MPI_F08"), [TESTS / "sections.f90"]])

    @unittest.skipUnless(IFX, "ifx is not installed")
    def test_ifx(self):
        self.build_and_run([f"-fc={IFX}", "-assume", "nostd_value"], programs_in("MPIF_H", "MPI_MODULE", "MPI_F08"))
