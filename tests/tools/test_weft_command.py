"""The `weft` command."""

from support import SOURCE, WEFT, ToolTest


class WeftCommand(ToolTest):
    def test_settings_page_is_current(self) -> None:
        self.assertEqual((SOURCE / "docs/settings.md").read_text(), self.output(WEFT, "settings", "--markdown"),
                         "run `make format`")

    def test_settings_show_their_values(self) -> None:
        self.assertIn("WEFT_REDIRECT=auto (the default)\n", self.output(WEFT, "settings"))
        changed = self.output(WEFT, "settings", env={"WEFT_REDIRECT": "off"})
        self.assertIn("WEFT_REDIRECT=off (default: auto)\n", changed)

    def test_exec_passes_arguments_and_status(self) -> None:
        result = self.run_command(WEFT, "exec", "--", "sh", "-c", 'echo "$0"; exit 5', "a b")
        self.assertEqual((result.returncode, result.stdout), (5, "a b\n"))

    def test_help_and_version(self) -> None:
        self.assertIn("exec PROGRAM", self.output(WEFT, "--help"))
        self.assertRegex(self.output(WEFT, "--version"), r"Weft \d+\.\d+")

    def test_mistakes(self) -> None:
        for arguments, status, fragment in (("", 2, "--help"), ("exce", 2, 'nearest is "exec"'), ("exec", 2, "program"),
                                            ("exec ./missing", 127, "./missing"), ("settings all", 2, '"all"')):
            with self.subTest(arguments):
                self.assert_one_message(self.run_command(WEFT, *arguments.split()), status, fragment)


class OtherMpisCommands(ToolTest):
    def test_each_names_its_family_and_weft(self) -> None:
        for command, pattern in (("mpichversion", r"MPICH Version: +\d+\.\d+"), ("mpiexec --version", "MPICH.*HYDRA"),
                                 ("ompi_info --version", r"Open MPI v\d+\.\d+"),
                                 ("ompi_info --parsable --all", "mpi_built_with_cuda_support:value:true")):
            with self.subTest(command):
                name, *flags = command.split()
                text = self.output(WEFT.with_name(name), *flags)
                self.assertRegex(text, pattern)
                self.assertIn("Weft", text)
        self.assert_one_message(self.run_command(WEFT.with_name("mpichversion"), "--colour"), 2, '"--colour"')
