"""The command lines that the compiler wrappers make."""

import shlex
import shutil

from support import TREE, Result, ToolTest

MPICC = TREE / "bin/mpicc"
MPIFORT = TREE / "bin/mpifort"
COMPILE = [f"-I{TREE}/include"]
LINK = [f"-L{TREE}/lib", f"-Wl,-rpath,{TREE}/lib", "-lmpi"]


class Wrappers(ToolTest):
    def shown(self, *command: str, **variables: str) -> list[str]:
        return shlex.split(self.output(TREE / "bin" / command[0], *command[1:], env=variables))

    def test_queries(self) -> None:
        for flags, expected in (
            ("-show", ["cc", *COMPILE, *LINK]),
            ("--showme a.c -lm", ["cc", *COMPILE, "a.c", "-lm", *LINK]),
            ("-c a.c -show", ["cc", *COMPILE, "-c", "a.c"]),
            ("-compile-info", ["cc", *COMPILE]),
            ("-link_info", ["cc", *COMPILE, *LINK]),
            ("-showme:compile", COMPILE),
            ("--showme:link", LINK),
            ("--showme:incdirs", [f"{TREE}/include"]),
            ("--showme:libdirs", [f"{TREE}/lib"]),
            ("--showme:libs", ["mpi"]),
        ):
            with self.subTest(flags):
                self.assertEqual(self.shown("mpicc", *flags.split()), expected)

    def test_languages_and_abis(self) -> None:
        standard = [f"-I{TREE}/include/mpi_abi", *LINK[:2], "-lmpi_abi"]
        self.assertEqual(self.shown("mpicxx", "-show"), ["c++", *COMPILE, *LINK])
        self.assertEqual(self.shown("mpic++", "-show"), ["c++", *COMPILE, *LINK])
        self.assertEqual(self.shown("mpicc_abi", "-show"), ["cc", *standard])
        self.assertEqual(self.shown("mpicxx_abi", "-show"), ["c++", *standard])

    def test_choice_of_compiler(self) -> None:
        for wrapper, suffix in (("mpicc", "CC"), ("mpicxx", "CXX")):
            variables = {}
            for name in (f"I_MPI_{suffix}", f"OMPI_{suffix}", f"MPICH_{suffix}", f"WEFT_{suffix}"):
                variables[name] = f"ccache {name}"
                self.assertEqual(self.shown(wrapper, "--showme:command", **variables), ["ccache", name])
            self.assertEqual(self.shown(wrapper, f"-{suffix.lower()}=icx", "-show", **variables)[:2], ["icx", *COMPILE])

    def test_what_the_compiler_gets(self) -> None:
        compiler = self.write("my compiler", "#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 3", 0o755)
        for arguments, links in ((["a b.c", '-DX="$y"'], True), (["a.o", "-Xlinker", "-E"], True), (["-v"], False),
                                 (["-c", "a.c"], False), (["-E", "-"], False), (["-MM", "a.c"], False)):
            result = self.run_command(MPICC, f"-cc={compiler}", *arguments)
            self.assertEqual(result.stdout.splitlines(), COMPILE + arguments + (LINK if links else []))
            self.assertEqual(result.returncode, 3)

    def test_shown_words_survive_a_shell(self) -> None:
        tree = self.folder / "a b,$c"
        (tree / "bin").mkdir(parents=True)
        shutil.copy(MPICC, tree / "bin")
        (self.folder / "link").symlink_to(tree / "bin/mpicc")
        shown = self.output("./link", "-show", "it's \"`x`\".c", "")
        self.assertEqual(self.output("sh", "-c", f"printf '%s\\n' {shown}").splitlines(),
                         ["cc", f"-I{tree}/include", "it's \"`x`\".c", "", f"-L{tree}/lib", "-Xlinker", "-rpath",
                          "-Xlinker", f"{tree}/lib", "-lmpi"])

    def test_mistakes(self) -> None:
        self.assert_one_message(self.run_command(MPICC, "-cc=no-such-cc", "a.c"), 127, "no-such-cc")
        self.assert_one_message(self.run_command(MPICC, "-cc=", "a.c"), 2, "empty")
        self.assert_one_message(self.run_command(MPICC, "--showme:all"), 2, "showme:all")
        self.assert_one_message(self.run_command(MPICC, "a.c", env={"MPICH_CC": str(MPICC)}), 2, "wrapper itself")


class FortranFlags(ToolTest):
    def compile(self, flags: str, **variables: str) -> Result:
        return self.run_command(MPIFORT, *flags.split(), "a.f90", env={"MPICH_FC": "true"} | variables)

    def test_another_integer_size_is_refused_in_any_spelling(self) -> None:
        for flag in ("-fdefault-integer-8", "--default-integer-8", "-finteger-4-integer-8", "-i8", "-i2",
                     "-integer-size 64", "-integer_size=64", "-s integer64", "-sinteger64", "-s default64",
                     "-qintsize=8", "-double", "-CcdII8", "-xtypemap=real:64,integer:64"):
            with self.subTest(flag):
                self.assert_one_message(self.compile(f"-O2 {flag} -c"), 2, flag, "4 bytes")

    def test_it_is_refused_from_wherever_it_comes(self) -> None:
        self.write("inner flags", "-O2\n'-i8'\n")
        self.write("outer", '@outer "@inner flags" @missing')
        self.write("unclosed", "-i8\n-DX='")
        for result in (self.compile("@outer"), self.compile("@unclosed"), self.compile("-qoptfile=outer"),
                       self.compile("", WEFT_FC="true -i8"), self.compile("", MPICH_FC="ccache true -i8"),
                       self.compile("-i8 -show"), self.compile("-i8 --make-modules"),
                       self.run_command(TREE / "bin/mpif77", "-fc=true -i8", "a.f")):
            self.assert_one_message(result, 2, "-i8")

    def test_the_last_flag_counts(self) -> None:
        self.write("narrow", "-i4")
        for wide, narrow in (("-fdefault-integer-8", "-fno-default-integer-8"), ("-i8", "-integer-size 32"),
                             ("-s default64", "-s integer32"), ("-qintsize=8", "-qintsize=4"), ("-i8", "@narrow")):
            with self.subTest(wide):
                self.assertEqual(self.compile(f"{wide} {narrow}").returncode, 0)
                self.assertEqual(self.compile(f"{narrow} {wide}").returncode, 2)
        self.assertEqual(self.compile("-i4", WEFT_FC="true -i8").returncode, 0)
        self.assertEqual(self.compile("-finteger-4-integer-8 -fno-default-integer-8").returncode, 2)

    def test_similar_words_pass(self) -> None:
        result = self.compile("-s -Di8 -Ii8 -o i8 -double-size 64 integer64")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.output(MPICC, "-cc=true", "-i8", "a.c")

    def test_another_real_size_warns_only_of_the_datatypes_that_it_affects(self) -> None:
        for flags, datatype, warns in (
            ("-fdefault-real-8", "mpi_real", True), ("-r8", "MPI_COMPLEX", True), ("-s real64", "MPI_2REAL", True),
            ("-fdefault-real-8", "MPI_DOUBLE_PRECISION", True), ("-freal-8-real-4", "MPI_DOUBLE_COMPLEX", True),
            ("-fdefault-double-8 -fdefault-real-8", "MPI_DOUBLE_PRECISION", False),
            ("-r8", "MPI_DOUBLE_PRECISION", False), ("-r8", "MPI_REAL8", False), ("-r8 -r4", "MPI_REAL", False),
            ("", "MPI_REAL", False),
        ):
            with self.subTest(flags=flags, datatype=datatype):
                self.write("a.f90", f"call MPI_Bcast(x, 1,{datatype}, 0, comm, e) ! not MPI_REAL\n")
                result = self.compile(flags)
                if warns:
                    self.assert_one_message(result, 0, "warning", flags, datatype.upper(), "a.f90")
                else:
                    self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_intels_compilers_earn_a_warning_only_for_callbacks_that_take_values(self) -> None:
        (self.folder / "ifx").symlink_to("/bin/true")
        values, arrays = "type(c_ptr), value :: in, inout", "integer :: in(*), inout(*)"
        for flags, arguments, warns in (("-fc=./ifx", values, True), ("-fc=./ifx -assume nostd_value", values, False),
                                        ("-fc=./ifx", arrays, False), ("", values, False)):
            with self.subTest(flags=flags, arguments=arguments):
                self.write("a.f90", f"use mpi_f08\n{arguments}\ncall MPI_Op_create(add, .true., op)\n")
                result = self.compile(flags)
                if warns:
                    self.assert_one_message(result, 0, "warning", "a.f90", "-assume nostd_value")
                else:
                    self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_mpif_h_guards_itself_without_the_wrapper(self) -> None:
        gfortran = shutil.which("gfortran") or self.skipTest("needs gfortran")
        for source, start in (("fixed.f", "program old"), ("free.f90", "implicit none")):
            self.write(source, f"      {start}\n      include 'mpif.h'\n      end\n")
            command = [gfortran, *COMPILE, "-fsyntax-only", source]
            self.output(*command, "-Wall", "-std=f95", "-fdefault-real-8")
            for flag in ("-fdefault-integer-8", "-finteger-4-integer-8"):
                result = self.run_command(*command, flag, "-w", "-std=legacy", "-fno-range-check")
                self.assertIn("MPI_NEEDS_4_BYTE_INTEGER", result.stderr.upper())
                self.assertNotEqual(result.returncode, 0)
