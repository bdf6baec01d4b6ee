"""test_installed.py BUILD: holds Weft against an installed Open MPI 4.1 or 5, and runs programs built with that.

It is looked for in $OPEN_MPI_PREFIX, which has include/ and lib/, and then where `make bench` installs it.
"""
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(sys.argv.pop(1)).resolve()
THEIRS = Path(os.environ.get("OPEN_MPI_PREFIX", ROOT / "build-peers/openmpi")).resolve()
OURS = BUILD / "lib/weft/openmpi"
FORTRAN_LIBRARIES = ["mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh"]
LINK = [f"-I{THEIRS}/include", f"-I{THEIRS}/lib", f"-L{THEIRS}/lib", "-Wl,--allow-shlib-undefined", "-lmpi"]


def exports(*libraries):
    """With the size of each variable."""
    lines = subprocess.check_output(["nm", "-DS", "--defined-only", *libraries], text=True)
    return {name: int(size, 16) * (kind in "BDR")
            for size, kind, name in re.findall(r"^\w+ (\w+) (\w) (\w+)$", lines, re.M)}


class InstalledOpenMpi(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def output(self, *command):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def run_on_weft(self, *compile_command, ranks=1):
        self.output(*compile_command, "-o", "program")
        return self.output(BUILD / "bin/mpiexec", "-n", str(ranks), "./program")

    def test_constants_and_layouts_are_the_same(self):
        include = BUILD / "generated/openmpi/include"
        theirs = self.output("cc", "-E", "-dD", THEIRS / "include/mpi.h", f"-I{THEIRS}/include")
        values, handles = ["sizeof(MPI_Status)", "sizeof(MPI_Aint)", "sizeof(MPI_Count)", "sizeof(MPI_Offset)"], []
        values += [f"offsetof(MPI_Status, MPI_{name})" for name in ("SOURCE", "TAG", "ERROR")]
        for name, value in re.findall(r"^#define (O?MPI_\w+) (?!.*_FN)(.*)", (include / "mpi.h").read_text(), re.M):
            if re.search(rf"^(#define {name} (?!THIS_SYMBOL)|\s*{name},?$)", theirs, re.M) and "_FN" not in name:
                kind = re.match(r"\(\(MPI_(\w+)\)ompi", value)
                handles += [f"MPI_{kind[1].replace('Datatype', 'Type')}_c2f({name})"] if kind else []
                values += [] if kind or value.startswith("MPI_") else [name]
        self.assertGreater(len(values), 200)
        body = "".join(f'printf("{value} %ld\\n", (long)({value}));' for value in values + handles)
        (self.folder / "values.c").write_text(f"#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n"
                                              f"int main() {{ {body} }}")
        printed = self.run_on_weft("cc", "-w", "-no-pie", "values.c", *LINK)
        self.assertEqual(printed, self.run_on_weft("cc", "values.c", f"-I{include}", OURS / "libmpi.so.40"))
        numbers = "".join(path.read_text() for path in THEIRS.glob("include/mpif-*handles.h"))
        self.assertLessEqual(set(re.findall(r"_c2f\((\w+)\) (\d+)", printed)),
                             set(re.findall(r"\((\w+)=(\d+)\)", numbers)))

    def test_what_its_header_declares_is_exported_with_the_same_size(self):
        header = self.output("cc", "-E", THEIRS / "include/mpi.h", f"-I{THEIRS}/include")
        declared = set(re.findall(r'".*"|\w+', header))
        theirs, ours = exports(THEIRS / "lib/libmpi.so"), exports(OURS / "libmpi.so.40")
        self.assertEqual([name for name in declared if name in theirs and ours.get(name) != theirs[name]], [])

    def test_its_fortran_names_are_exported(self):
        theirs = exports(*(THEIRS / f"lib/lib{name}.so" for name in FORTRAN_LIBRARIES))
        ours = exports(OURS / "libmpi_mpifh.so.40", OURS / "libmpi.so.40")
        wanted = re.compile(r"(mpi_\w+_|mpix_\w+_init(_f08)?_|__mpi_\w+|ompi_f08_\w+)")
        self.assertEqual([name for name in theirs if wanted.fullmatch(name) and name not in ours], [])

    def test_fortran_programs(self):
        sources = ROOT / "tests/mpi/fortran"
        (self.folder / "probe.f90").write_text("use mpi_f08\nend\n")
        reads_modules = not subprocess.run(["gfortran", "-fsyntax-only", *LINK, self.folder / "probe.f90"],
                                           capture_output=True).returncode
        for binding in ["MPIF_H", *["MPI_MODULE", "MPI_F08"] * reads_modules]:
            for subject in ("arguments", "callbacks", "files"):
                with self.subTest(binding=binding, subject=subject):
                    self.run_on_weft("gfortran", f"-D{binding}", "-DOPEN_MPI", "-fallow-argument-mismatch", "-w",
                                     sources / "checks.f90", sources / f"{subject}.F90",
                                     *(f"-l{name}" for name in FORTRAN_LIBRARIES), *LINK, ranks=3)


if __name__ == "__main__":
    if not (THEIRS / "include/mpi.h").exists():
        sys.exit(77)
    unittest.main()
