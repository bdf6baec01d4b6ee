"""Existing programs load Weft's libraries. Each library here is a stub that says whose it is."""

import shutil
import sys
from pathlib import Path

from support import TREE, ToolTest

OWN_LIBRARIES = ["libmpi.so.12", "libmpifort.so.12", "libmpicxx.so.12", "libmpi_abi.so.1"]
PROGRAM = "#include <stdio.h>\nconst char* owner(void);\nint main(void) { puts(owner()); }\n"


class StubTree(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.tree = self.folder / "weft"
        for name in ("bin/mpiexec", "bin/weft", "lib/libweft_redirect.so", "share/weft/valgrind.supp"):
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TREE / name, self.tree / name)
        shutil.copytree(TREE / "lib/weft", self.tree / "lib/weft", symlinks=True)
        for name in ("libmpi.so.40", "libmpi_mpifh.so.40", "libmpi_cxx.so.40"):
            self.library("weft/lib/weft/openmpi", name)
        for name in OWN_LIBRARIES:
            self.library("weft/lib", name)

    def library(self, folder: str, soname: str, extra: str = "") -> Path:
        source = self.write(f"{folder}/stub.c", f'const char* owner(void) {{ return "{folder}/{soname}"; }}\n{extra}')
        path = source.with_name(soname)
        self.output("cc", "-shared", "-fPIC", "-nostdlib", source, f"-Wl,-soname,{soname}", "-o", path)
        return path

    def program(self, soname: str, *flags: str, extra: str = "") -> str:
        """Linked as conda does it, so that LD_LIBRARY_PATH has no effect."""
        library = self.library("other", soname, extra)
        self.output("cc", *flags, self.write("main.c", PROGRAM), library, "-o", "program",
                    f"-Wl,-rpath,{library.parent},--disable-new-dtags")
        return "./program"

    def importer(self, soname: str, variable: str) -> str:
        source = self.write("use.c", f"extern int {variable};\nint use(void) {{ return {variable}; }}\n")
        return self.program(soname, str(source), extra=f"int {variable};")

    def weft_exec(self, *command: str, **variables: str) -> str:
        return self.output(self.tree / "bin/weft", "exec", *command, env=variables).strip()


class Redirection(StubTree):
    def test_each_soname(self) -> None:
        debian = {"libmpich.so.12": "libmpi.so.12", "libmpichfort.so.12": "libmpifort.so.12",
                  "libmpichcxx.so.12": "libmpicxx.so.12"}
        for soname in [*OWN_LIBRARIES, *debian]:
            with self.subTest(soname):
                self.assertEqual(self.weft_exec(self.program(soname), WEFT_REDIRECT="audit"),
                                 f"weft/lib/{debian.get(soname, soname)}")

    def test_crays_sonames(self) -> None:
        for soname, route, given in (("libmpi_gnu_123.so.12", "audit", "libmpi.so.12"),
                                     ("libmpich_intel.so.3", "audit", "libmpi.so.12"),
                                     ("libmpifort_cray.so.12", "audit", "libmpifort.so.12"),
                                     ("libmpi_cray.so.12", "preload", "libmpi.so.12")):
            with self.subTest(soname):
                self.assertEqual(self.weft_exec(self.program(soname), WEFT_REDIRECT=route), f"weft/lib/{given}")

    def test_other_libraries_are_left_alone(self) -> None:
        for soname in ("libmpi.so.120", "libmpi_abi.so.0", "libnotmpi.so.12", "libmpi_gtl_hsa.so.0"):
            self.assertEqual(self.weft_exec(self.program(soname), WEFT_REDIRECT="audit"), f"other/{soname}")

    def test_mpiexec_redirects_through_a_wrapper_whatever_the_variable_flags(self) -> None:
        lines = self.lines(self.tree / "bin/mpiexec", "-genvnone", "-n", 2, "env", self.program("libmpi.so.12"))
        self.assertEqual(lines, ["weft/lib/libmpi.so.12"] * 2)

    def test_dlopen_from_python(self) -> None:
        probe = "import ctypes as c, sys; f = c.CDLL(sys.argv[1]).owner; f.restype = c.c_char_p; print(f().decode())"
        for name in ("libmpi.so.12", "/no/such/environment/lib/libmpi.so", str(self.library("other", "libmpi.so.12"))):
            self.assertEqual(self.weft_exec(sys.executable, "-c", probe, name, WEFT_REDIRECT="audit"),
                             "weft/lib/libmpi.so.12")

    def test_preload_route(self) -> None:
        for soname, given in (("libmpi.so.12", "libmpi.so.12"), ("libmpich.so.12", "libmpi.so.12"),
                              ("libmpi_abi.so.1", "libmpi_abi.so.1")):
            program = self.program(soname)
            if soname == "libmpich.so.12":
                (self.folder / "other" / soname).unlink()
            self.assertEqual(self.weft_exec(program, WEFT_REDIRECT="preload"), f"weft/lib/{given}")

    def test_setting(self) -> None:
        self.assertEqual(self.weft_exec(self.program("libmpi.so.12"), WEFT_REDIRECT="off"), "other/libmpi.so.12")
        result = self.run_command(self.tree / "bin/weft", "exec", "true", env={"WEFT_REDIRECT": "maybe"})
        self.assert_one_message(result, 2, "WEFT_REDIRECT", '"maybe"')

    def test_users_audit_library_is_kept_and_nesting_adds_nothing(self) -> None:
        own = self.library("user", "libaudit.so", "unsigned la_version(unsigned version) { return version; }")
        nested = self.weft_exec(str(self.tree / "bin/mpiexec"), "-n", "1", "printenv", "LD_AUDIT",
                                LD_AUDIT=str(own), WEFT_REDIRECT="audit")
        self.assertEqual(nested, f"{self.tree}/lib/libweft_redirect.so:{own}")

    def test_awkward_folders(self) -> None:
        program = self.program("libmpi.so.12")
        self.tree = self.tree.rename(self.folder / "a b")
        self.assertEqual(self.weft_exec(program, WEFT_REDIRECT="audit"), "weft/lib/libmpi.so.12")
        self.tree = self.tree.rename(self.folder / ("long" * 60))
        self.assertEqual(self.weft_exec(program), "weft/lib/libmpi.so.12")
        self.tree = self.tree.rename(self.folder / "a:b")
        self.assert_one_message(self.run_command(self.tree / "bin/weft", "exec", program), 1, "':'")

    def test_open_mpis_sonames(self) -> None:
        for soname, given in (("libmpi.so.40", "libmpi.so.40"), ("libmpi_usempif08.so.40", "libmpi_mpifh.so.40"),
                              ("libmpi_mpifh-gfortran.so.40", "libmpi_mpifh.so.40")):
            with self.subTest(soname):
                program = self.program(soname)
                self.assertEqual(self.weft_exec(program, WEFT_REDIRECT="audit"), f"weft/lib/weft/openmpi/{given}")
                (self.folder / "other" / soname).unlink()
                self.assertEqual(self.weft_exec(program, WEFT_REDIRECT="preload"), "weft/lib/weft/openmpi/libmpi.so.40")

    def test_what_a_program_imports_tells_the_family(self) -> None:
        self.assertEqual(self.weft_exec(self.program("libmpi.so.0"), WEFT_REDIRECT="audit"), "weft/lib/libmpi.so.12")
        result = self.run_command(self.tree / "bin/weft", "exec", self.importer("libmpi.so.0", "ompi_mpi_comm_world"))
        self.assert_one_message(result, 1, "libmpi.so.0 belongs to an older Open MPI")

    def test_open_mpi_is_opened_again_under_any_of_its_names(self) -> None:
        probe = ("import ctypes as c, sys; c.CDLL('libmpi.so.40'); f = c.CDLL(sys.argv[1]).owner; "
                 "f.restype = c.c_char_p; print(f().decode())")
        for name in ("libmpi.so", "libmpi.so.1", "libmpi.so.12"):
            self.assertEqual(self.weft_exec(sys.executable, "-c", probe, name, WEFT_REDIRECT="audit"),
                             "weft/lib/weft/openmpi/libmpi.so.40")

    def test_a_program_that_calls_the_cxx_bindings_gets_one_message(self) -> None:
        for soname in ("libmpicxx.so.12", "libmpi_cxx.so.40"):
            result = self.run_command(self.tree / "bin/mpiexec", "-n", 4, self.importer(soname, "_ZN3MPI10COMM_WORLDE"))
            self.assert_one_message(result, 1, f"{soname} holds MPI-2's C++ bindings")

    def test_a_program_of_an_old_open_mpi_gets_one_message(self) -> None:
        program = self.program("libmpi.so.20")
        for route, launcher in (("audit", "mpiexec -n 4"), ("audit", "mpiexec -n 4 env"), ("audit", "weft exec"),
                                ("preload", "mpiexec -n 4"), ("preload", "weft exec")):
            with self.subTest(route=route, launcher=launcher):
                tool, *flags = launcher.split()
                result = self.run_command(self.tree / "bin" / tool, *flags, program, env={"WEFT_REDIRECT": route})
                self.assert_one_message(result, 1, "libmpi.so.20 belongs to an older Open MPI", "Rebuild")
                self.assertEqual(result.stdout, "")


class OtherTools(StubTree):
    def test_library_with_static_thread_local_storage(self) -> None:
        storage = '__thread char cache[4096] __attribute__((tls_model("initial-exec"))); char* f() { return cache; }'
        self.assertEqual(self.weft_exec(self.program("liballocator.so", extra=storage)), "other/liballocator.so")

    def test_sanitizers(self) -> None:
        for sanitizer in ("address", "thread", "leak"):
            with self.subTest(sanitizer):
                program = self.program("libmpi.so.12", f"-fsanitize={sanitizer}")
                if self.run_command(program).returncode != 0:
                    self.skipTest("the sanitizer does not work on this system")
                for route in ("audit", "preload"):
                    self.assertEqual(self.weft_exec(program, WEFT_REDIRECT=route), "weft/lib/libmpi.so.12")

    def test_valgrind_finds_nothing(self) -> None:
        if not shutil.which("valgrind"):
            self.skipTest("valgrind is not installed")
        self.assertEqual(self.weft_exec("valgrind", "-q", self.program("libmpi.so.12")), "weft/lib/libmpi.so.12")

    def test_gdb_stops_in_wefts_library(self) -> None:
        if not shutil.which("gdb"):
            self.skipTest("gdb is not installed")
        result = self.run_command(self.tree / "bin/weft", "exec", "gdb", "-nx", "-batch", "-ex", "break owner",
                                  "-ex", "run", self.program("libmpi.so.12"))
        if "ptrace" in result.stderr:
            self.skipTest("this system forbids debugging")
        self.assertIn(f"in owner () from {self.tree}/lib/libmpi.so.12", result.stdout)
