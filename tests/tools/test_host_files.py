"""Host files as people write them, and where the ranks then go."""

from mock_hosts import MockHosts
from support import MPIEXEC, TREE, script


class HostFiles(MockHosts):
    def test_equivalent_files_give_the_same_placement(self) -> None:
        for content in (
            b"ant:2\nbee\n",
            b"ant slots=2\nbee slots=1 max_slots=4\n",
            b"ant\nant\nbee\n",
            b"ant\nbee\nant",
            b"ant:1\nbee:1\nant slots=1\n",
            b"# hosts\n\n  ant:2  # the big one\n\tbee\t\n#cat\n",
            b"\xef\xbb\xbfant:2\r\nbee\r\n",
            b"ant : 2\rbee\xc2\xa0max-slots = 1\r",
            b"ANT\nAnt Slots=1\nbee ifhn=bee-ib\n",
        ):
            with self.subTest(content):
                (self.folder / "hosts").write_bytes(content)
                self.assertEqual(self.placement("-f", "hosts"), "ant ant bee")

    def test_bad_line_is_named(self) -> None:
        for line in ("bee:", "bee:0", "bee:two", "bee:2:3", "bee slots=-1", "bee slot=2", "bee cat", "bee,cat", ":2",
                     "bee:2 slots=3", "-oProxyCommand=true", "bee;true", "bee:99999999999", "b" * 300):
            with self.subTest(line):
                self.write("hosts", f"ant\r\n\r\n{line}\r\n")
                self.assert_one_message(self.run_command(MPIEXEC, "-hostfile", "hosts", "true"), 2, "hosts, line 3: ")
        self.assertEqual(self.logins(), [])

    def test_bad_file_is_named(self) -> None:
        self.write("empty", "# nothing\n")
        self.write("huge", "ant:2000000000\nant:2000000000\n")
        (self.folder / "wide").write_text("ant\n", encoding="utf-16")
        for name, fragment in (("empty", "names no host"), (".", "directory"), ("wide", "UTF-16"), ("huge", "limit"),
                               ("/dev/zero", "limit of 64 MiB")):
            with self.subTest(name):
                self.assert_one_message(self.run_command(MPIEXEC, "-machinefile", name, "true"), 2, fragment)


class Placement(MockHosts):
    def test_flags(self) -> None:
        for flags, hosts in (
            ("-hosts ant,bee", "ant bee"),
            ("-host ant:2 -host bee -n 7", "ant ant bee ant ant bee ant"),
            ("-H ant:3,bee -n 2", "ant ant"),
            ("-H ant:3,bee -ppn 2", "ant ant bee bee"),
            ("-H ant,bee -N 2 -n 3", "ant ant bee"),
            ("-H ant,bee --map-by ppr:2:node", "ant ant bee bee"),
            ("-H ant:3,bee:1,cat:2 --map-by node", "ant bee cat ant cat ant"),
            ("-H me@ant", "me@ant"),
        ):
            with self.subTest(flags):
                self.assertEqual(self.placement(*flags.split()), hosts)

    def test_this_host_needs_no_login(self) -> None:
        self.assertEqual(self.placement("-hosts", "ant,localhost:2").split(" "), ["ant", "", ""])
        self.assertEqual(self.logins(), ["launcher ant"])

    def test_process_mapping(self) -> None:
        rank = script('[ "$PMI_RANK" != 0 ] || { pmi get key=PMI_process_mapping; echo "${reply#*value=}"; }')
        for flags, mapping in (
            ("-hosts ant:2,bee:2,cat -n 6", "(vector,(0,2,2),(2,1,1),(0,1,1))"),
            ("-hosts ant:2,bee:2 --map-by node", "(vector,(0,2,1),(0,2,1))"),
            ("-hosts ant,bee -n 250", "(vector,(0,2,1))"),
            ("-hosts ant:125,bee:124 --map-by node", "(vector,(0,2,1))"),
            ("-hosts ant:126,bee:123 --map-by node", ""),
        ):
            with self.subTest(flags):
                self.assertEqual(self.output(MPIEXEC, *flags.split(), *rank), mapping + "\n")

    def test_mpirun_rsh(self) -> None:
        self.write("nodes", "ant\nant\nbee\n")
        self.write("program", '#!/bin/sh\necho "$PMI_RANK $MOCK_HOST $A $B $1"', 0o755)
        for words in ("-export -hostfile nodes -np 3", "-ssh -np 3 ant ant bee"):
            lines = self.lines(TREE / "bin/mpirun_rsh", *words.split(), "A=/x y", "./program", "C=1", env={"B": "b"})
            self.assertEqual(lines, [f"{rank} /x y b C=1" for rank in ("0 ant", "1 ant", "2 bee")])
