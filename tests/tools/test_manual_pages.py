from support import SOURCE, TREE, ToolTest


class ManualPages(ToolTest):
    def test_they_agree_with_the_help_texts(self):
        self.output(SOURCE / "scripts/write-manual-pages", TREE, self.folder)
        pages = {page.name: page.read_text() for page in self.folder.iterdir()}
        self.assertEqual(pages, {page.name: page.read_text() for page in (SOURCE / "docs/man").glob("*.1")},
                         "run `make format`")

    def test_every_command_has_a_page_and_a_version(self):
        self.output("cmake", "--install", TREE, "--prefix", self.folder)
        for command in (self.folder / "bin").iterdir():
            with self.subTest(command.name):
                self.assertIn(".SH SYNOPSIS", (self.folder / f"share/man/man1/{command.name}.1").read_text())
                flag = "--showme:version" if command.name.startswith(("mpic", "mpif")) else "--version"
                self.assertRegex(self.output(command, *[flag] * (command.name != "mpichversion")), "Weft.* [0-9]")
        self.assertTrue((self.folder / "share/doc/weft/LICENSE").exists())
