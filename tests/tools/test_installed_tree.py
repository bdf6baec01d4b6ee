"""A tree that was installed and then moved, as users and build systems see it."""

import shlex
import shutil
from pathlib import Path

from support import HERE, TREE, ToolTest

PROBE_SOURCE = HERE / "job_probe.c"
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(User C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(program "${SOURCE}")
target_link_libraries(program MPI::MPI_C)
file(WRITE ${CMAKE_BINARY_DIR}/launcher "${MPIEXEC_EXECUTABLE}")
"""
FORTRAN_PROJECT = """cmake_minimum_required(VERSION 3.20)
project(User Fortran)
find_package(MPI 5.0 REQUIRED)
if(MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE)
  add_executable(program ../sum.f90)
  target_link_libraries(program MPI::MPI_Fortran)
endif()
"""
FORTRAN_SOURCE = """use mpi_f08
integer :: total = 2
call MPI_Init()
call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
if (MPI_COMM_WORLD /= MPI_COMM_NULL) print "(i0)", total
call MPI_Finalize()
end
"""


class MovedTree(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.output("cmake", "--install", TREE, "--prefix", self.folder / "first")
        self.tree = (self.folder / "first").rename(self.folder / "moved tree")

    def assert_runs_on_tree(self, program: Path, library: str = "libmpi.so.12") -> None:
        self.assertEqual(self.lines(self.tree / "bin/mpirun", "-n", 2, program),
                         [f"rank {rank} of 2: sum 1, program 0" for rank in range(2)])
        self.assertEqual(self.lines(program), ["rank 0 of 1: sum 0, program 0"])
        loaded = self.output(program, env={"LD_TRACE_LOADED_OBJECTS": "1"})
        for name in (library, "libweft.so"):
            self.assertIn(f"{name} => {self.tree}/", loaded)

    def test_wrappers(self) -> None:
        cxx_source = self.write("probe.cpp", '#include <mpi.h>\nint main() { return MPI_Init(nullptr, nullptr) || '
                                             'MPI_Finalize(); }\n')
        for wrapper, library in (("mpicc", "libmpi.so.12"), ("mpicc_abi", "libmpi_abi.so.1")):
            with self.subTest(wrapper):
                self.output(self.tree / "bin" / wrapper, "-c", PROBE_SOURCE, "-o", "probe.o")
                self.output(self.tree / "bin" / wrapper, "probe.o", "-o", "program")
                self.assert_runs_on_tree(self.folder / "program", library)
                self.output(self.tree / "bin" / wrapper.replace("cc", "cxx"), cxx_source, "-o", "program")
                self.output(self.tree / "bin/mpiexec", "-n", 2, "./program")

    def test_program_built_elsewhere_loads_this_tree(self) -> None:
        loaded = self.output(self.tree / "bin/weft", "exec", "env", "LD_TRACE_LOADED_OBJECTS=1",
                             TREE / "tests/bin/job_probe")
        self.assertIn(f"{self.tree}/lib/libmpi.so.12", loaded)
        self.assertNotIn(f"{TREE}/lib", loaded)

    def test_pkg_config(self) -> None:
        for package, library in (("weft", "libmpi.so.12"), ("mpich", "libmpi.so.12"), ("mpi_abi", "libmpi_abi.so.1")):
            with self.subTest(package):
                flags = self.output("pkg-config", "--cflags", "--libs", package,
                                    env={"PKG_CONFIG_PATH": str(self.tree / "lib/pkgconfig")})
                self.output("cc", PROBE_SOURCE, *shlex.split(flags), "-o", "program")
                self.assert_runs_on_tree(self.folder / "program", library)

    def test_cmake_finds_it(self) -> None:
        self.write("user/CMakeLists.txt", PROJECT)
        self.output("cmake", "-S", "user", "-B", "build", "-G", "Ninja", f"-DMPI_HOME={self.tree}",
                    f"-DSOURCE={PROBE_SOURCE}")
        self.output("cmake", "--build", "build")
        self.assertEqual((self.folder / "build/launcher").read_text(), f"{self.tree}/bin/mpiexec")
        self.assert_runs_on_tree(self.folder / "build/program")

    def gfortran(self) -> str:
        self.write("sum.f90", FORTRAN_SOURCE)
        return shutil.which("gfortran") or self.skipTest("needs gfortran")

    def test_cmake_finds_the_fortran_parts(self) -> None:
        self.gfortran()
        self.write("user/CMakeLists.txt", FORTRAN_PROJECT)
        self.output("cmake", "-S", "user", "-B", "build", "-G", "Ninja", f"-DMPI_HOME={self.tree}")
        self.output("cmake", "--build", "build")
        self.assertEqual(self.lines(self.tree / "bin/mpiexec", "-n", 2, "build/program"), ["4", "4"])

    def test_modules_for_another_fortran_compiler(self) -> None:
        (self.folder / "otherfc").symlink_to(self.gfortran())
        for module in (self.tree / "include").glob("*.mod"):
            module.unlink()
        mpifort = [self.tree / "bin/mpifort", f"-fc={self.folder}/otherfc"]
        self.output(*mpifort, "--make-modules", "-DWEFT_NO_SECTIONS")
        self.output(*mpifort, "sum.f90", "-o", "program")
        self.assertEqual(self.lines(self.tree / "bin/mpiexec", "-n", 2, "./program"), ["4", "4"])
