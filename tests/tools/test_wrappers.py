"""The command lines that the compiler wrappers make."""

import shlex
import shutil

from support import TREE, ToolTest

MPICC = TREE / "bin/mpicc"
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
