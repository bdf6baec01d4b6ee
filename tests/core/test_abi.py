"""test_abi.py BUILD: checks both libraries against their headers, and against an MPICH 5 if one is at hand.

MPICH is looked for in $MPICH_PREFIX, and then where `make bench` installs it.
"""
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1))
MPICH = Path(os.environ.get("MPICH_PREFIX", ROOT / "build-peers/mpich"))
# The library, the folder of Weft's header, and MPICH's header.
ABIS = [("libmpi.so.12", "include", "mpi.h"), ("libmpi_abi.so.1", "include/mpi_abi", "mpi_abi.h")]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def exports(library):
    symbols = (line.split() for line in output("nm", "-D", "--defined-only", library).splitlines())
    return {name: kind for _, kind, name in symbols}


def prototypes(header):
    return dict((name, line) for line, name in re.findall(r"^(\w+ (MPI_\w+)\(.*\);)$", header.read_text(), re.M))


def run_c(source, *flags):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "check.c").write_text(source)
        output("cc", *flags, f"{folder}/check.c", "-o", f"{folder}/check")
        return output(f"{folder}/check")


class OwnHeaders(unittest.TestCase):
    def test_every_function_is_a_weak_alias_of_its_profiling_name(self):
        for library, folder, _ in ABIS:
            symbols, names = exports(BUILD / "lib" / library), prototypes(BUILD / folder / "mpi.h")
            self.assertGreater(len(names), 670)
            self.assertEqual([name for name in names if (symbols.get(name), symbols.get("P" + name)) != ("W", "T")], [])

    def test_headers_are_plain_c89(self):
        for _, folder, _ in ABIS:
            source = "#include <mpi.h>\n#include <stdio.h>\nint main(void) { return !printf(\"%d\", MPI_VERSION); }"
            self.assertEqual(run_c(source, "-std=c89", "-pedantic", "-Wall", "-Werror", f"-I{BUILD / folder}"), "5")

    def test_the_libraries_link_only_each_other_and_the_c_runtime(self):
        libraries = list(BUILD.glob("lib/*.so"))
        needed = re.findall(r"NEEDED +(\S+?)\.so", output("objdump", "-p", *libraries))
        allowed = {"libm", "libgcc_s", "libc", "libdl", "libpthread", *(file.stem for file in libraries)}
        self.assertEqual([name for name in needed if name not in allowed and not name.startswith("ld-")], [])

    def test_nothing_that_was_released_has_changed(self):
        check = [ROOT / "scripts/list-abi", BUILD, "--check"]
        self.assertEqual(subprocess.run([*check, ROOT / "api/released"], capture_output=True, text=True).stderr, "")
        with tempfile.TemporaryDirectory() as folder:
            for listed in (ROOT / "api/released").iterdir():
                Path(folder, listed.name).write_text(listed.read_text().replace("MPI_ANY_TAG=", "MPI_ANY_TAG=7"))
            self.assertIn("no longer hold: MPI_ANY_TAG",
                          subprocess.run([*check, folder], capture_output=True, text=True).stderr)

    def test_the_conformance_page_is_up_to_date(self):
        self.assertEqual((ROOT / "docs/conformance.md").read_text(),
                         output(sys.executable, "-B", ROOT / "api/generator/conformance.py"), "run `make format`")


@unittest.skipUnless((MPICH / "include/mpi_abi.h").exists(), "no MPICH 5 is installed")
class AgainstMpich(unittest.TestCase):
    def test_all_of_its_names_are_exported(self):
        for library, _, _ in ABIS:
            theirs = {name for name in exports(MPICH / "lib" / library) if name.startswith("MPI_")}
            self.assertEqual(theirs - set(exports(BUILD / "lib" / library)), set())

    def test_constants_and_layouts_are_the_same(self):
        for _, folder, header in ABIS:
            ours = (BUILD / folder / "mpi.h").read_text()
            values = re.findall(r"^#define (MPI_\w+) (?!.*_FN|.*_fn|\")", ours, re.M)
            values += [f"sizeof(MPI_{name})" for name in "Status Aint Count Offset Comm File".split()]
            values += [f"offsetof(MPI_Status, MPI_{name})" for name in "SOURCE TAG ERROR".split()]
            body = "".join(f'printf("{value} %ld\\n", (long)({value}));' for value in values)
            source = "#include <stddef.h>\n#include <stdio.h>\n#include <{}>\nint main() {{ {} }}"
            self.assertEqual(run_c(source.format("mpi.h", body), f"-I{BUILD / folder}"),
                             run_c(source.format(header, body), f"-I{MPICH}/include"))

    def test_prototypes_are_compatible(self):
        # MPICH leaves `const` off the inputs of three removed functions, and its header makes macros of c2f and f2c.
        differing = re.compile(r"MPI_(Address|Type_hindexed|Type_struct)$|.*_(c2f|f2c)$")
        ours = [line for name, line in prototypes(BUILD / "include/mpi.h").items() if not differing.match(name)]
        source = "#include <mpi.h>\n#include <stdio.h>\n" + "\n".join(ours) + '\nint main() { puts("agreed"); }'
        self.assertEqual(run_c(source, "-w", f"-I{MPICH}/include"), "agreed\n")


if __name__ == "__main__":
    unittest.main()
