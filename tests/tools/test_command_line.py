"""mpiexec's flags, and what the ranks are started with."""

from support import HOST, MPIEXEC, TREE, ToolTest, script

IDENTITY = script('echo "$PMI_RANK/$PMI_SIZE"')
VARIABLES = script('echo "$PMI_RANK ${A-none} ${B-none}"')


class RankCount(ToolTest):
    def test_spellings(self) -> None:
        for flags in (["-n", 2], ["-np", 2], ["--np=2"], ["-ppn", 2], ["-host", "localhost:2"], ["-n", 2, "--"],
                      ["-H", f"{HOST},127.0.0.1"], ["-ppn", 1, "-n", 2], ["--map-by", "ppr:2:node"]):
            with self.subTest(flags):
                self.assertEqual(self.lines(MPIEXEC, *flags, *IDENTITY), ["0/2", "1/2"])

    def test_mpirun_is_mpiexec(self) -> None:
        self.assertEqual(self.lines(TREE / "bin/mpirun", "-np", 1, *IDENTITY), ["0/1"])

    def test_several_programs(self) -> None:
        rank = script('pmi get_appnum; echo "$PMI_RANK/$PMI_SIZE $0 ${reply##*=}"')
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, *rank, "first", ":", *rank, "second"),
                         ["0/3 first 0", "1/3 first 0", "2/3 second 1"])

    def test_hundreds_of_ranks_under_a_low_descriptor_limit_that_they_keep(self) -> None:
        limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh"]
        lines = self.lines(*limited, MPIEXEC, "-n", 300, *script('pmi barrier_in; echo "$PMI_RANK $(ulimit -Sn)"'))
        self.assertEqual(lines, sorted(f"{rank} 64" for rank in range(300)))

    def test_hard_descriptor_limit_is_named(self) -> None:
        result = self.run_command("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", MPIEXEC, "-n", 100, "true")
        self.assert_one_message(result, 1, "100 ranks", "hard limit is 64")

    def test_other_launchers_flags_are_accepted(self) -> None:
        flags = "--oversubscribe --allow-run-as-root --mca btl self,sm -launcher fork -localhost 127.0.0.1".split()
        self.assertEqual(self.lines(MPIEXEC, *flags, "-n", 1, *IDENTITY), ["0/1"])


class Surroundings(ToolTest):
    def test_arguments_arrive_unchanged(self) -> None:
        words = ["a b", "", "-n", "$HOME", "'\"", "x:y", "{}", "--help"]
        self.assertEqual(self.output(MPIEXEC, "-n", 1, "printf", "<%s>", *words), "".join(f"<{w}>" for w in words))

    def test_variables(self) -> None:
        for flags, first, second in (
            ("", "a b", "a b"),
            ("-env A 1", "1 b", "a b"),
            ("-env A=1=2", "1=2 b", "a b"),
            ("--genv A 1", "1 b", "1 b"),
            ("-env A 2 -genv A 1", "2 b", "1 b"),
            ("-envnone", "none none", "a b"),
            ("-genvnone", "none none", "none none"),
            ("-genvnone -envall", "a b", "none none"),
            ("-envlist B,C", "none b", "a b"),
            ("-genvlist A -genvall", "a b", "a b"),
            ("-genvlist A", "a none", "a none"),
            ("-x A=1", "1 b", "1 b"),
            ("-genvnone -x B", "none b", "none b"),
        ):
            with self.subTest(flags):
                lines = self.lines(MPIEXEC, *flags.split(), *VARIABLES, ":", *VARIABLES, env={"A": "a", "B": "b"})
                self.assertEqual(lines, [f"0 {first}", f"1 {second}"])

    def test_working_directory(self) -> None:
        self.write("a b/inside", "#!/bin/sh\npwd -P", 0o755)
        self.write("outside", "pwd -P", 0o755)
        for program in ("./inside", "inside", "./outside"):
            self.assertEqual(self.lines(MPIEXEC, "-n", 1, "-wdir", "a b", program), [f"{self.folder}/a b"])

    def test_inherited_descriptors_reach_the_ranks(self) -> None:
        self.write("data", "on three\n")
        rank = script("init; cat - <&3; cat; pmi finalize")
        self.assertEqual(self.output("sh", "-c", 'exec "$@" 3<data <&-', "sh", MPIEXEC, "-n", 1, *rank), "on three\n")

    def test_nested_job_has_its_own_identity(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-n", 1, MPIEXEC, "-n", 2, *IDENTITY), ["0/2", "1/2"])


class Mistakes(ToolTest):
    def test_command_line(self) -> None:
        for arguments, fragment in (
            ("", "no program"),
            ("true :", 'after ":"'),
            ("--bindto core true", "unknown flag --bindto; the nearest is --bind-to"),
            ("-wdri . true", "the nearest is -wdir"),
            ("-n", "-n must be followed by N"),
            ("-n 0 true", '"0"'),
            ("-n 2x true", '"2x"'),
            ("-n 99999999999 true", '"99999999999"'),
            ("-n 2000000000 true", "2000000000 ranks"),
            ("-l=1 true", "takes no value"),
            ("-x =1 true", "name of a variable"),
            ("--bind-to croe true", 'the nearest is "core"'),
            ("--bind-to user:0,x true", '"x"'),
            ("--bind-to user:60000 true", "CPU 60000"),
            ("--map-by ppr:2 true", "ppr:N:LEVEL"),
            ("--map-by core:fast true", '"fast"'),
            ("-host a:0 true", '"0"'),
            ("-f absent true", "cannot read the host file absent"),
        ):
            with self.subTest(arguments):
                self.assert_one_message(self.run_command(MPIEXEC, *arguments.split()), 2, fragment)

    def test_program_that_cannot_run(self) -> None:
        self.write("data", "")
        self.write("orphan", "#!/no/such/interpreter\n", 0o755)
        self.write("foreign", "\x7fELF" + "\0" * 100, 0o755)
        for program, status, fragment in (
            ("no-such-program", 127, "not in PATH"),
            ("./missing", 127, "no such file"),
            ("./data", 126, "not executable"),
            ("/", 126, "folder"),
            ("./orphan", 126, "interpreter"),
            ("./foreign", 126, "kind of machine"),
        ):
            with self.subTest(program):
                self.assert_one_message(self.run_command(MPIEXEC, "-n", 4, program), status, program, fragment)

    def test_nothing_starts_if_a_later_program_is_missing(self) -> None:
        self.assert_one_message(self.run_command(MPIEXEC, "touch", "ran", ":", "./missing"), 127)
        self.assertFalse((self.folder / "ran").exists())

    def test_missing_working_directory(self) -> None:
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 2, "-wdir", "gone", "true"), 1, "gone", "No such file")

    def test_help_and_version(self) -> None:
        self.assertIn("--bind-to LEVEL", self.output(MPIEXEC, "--help"))
        self.assertRegex(self.output(MPIEXEC, "--version"), r"Weft\) \d+\.\d+")
