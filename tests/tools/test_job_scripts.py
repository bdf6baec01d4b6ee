"""What job scripts for other launchers rely on: files of programs, variables, and choices of input and output."""

import re
from collections import Counter
from pathlib import Path

from mock_hosts import MockHosts
from support import HOST, MPIEXEC, TREE, script

BOTH_STREAMS = script('echo "out $PMI_RANK"; echo "err $PMI_RANK" >&2')
TWO_HOSTS = ["-hosts", "localhost,ant"]


class Programs(MockHosts):
    def setUp(self) -> None:
        super().setUp()
        self.write("show", '#!/bin/sh\necho "$PMI_RANK@$MOCK_HOST $A<$1>"', 0o755)

    def test_each_has_its_own_hosts(self) -> None:
        for flags, hosts in (("-n 2 -host ant ./show : -n 2 -host bee", "ant ant bee bee"),
                             ("-n 1 -host ant:4 ./show : -n 2 -host bee:4", "ant bee bee"),
                             ("-n 1 -H ant:2,bee ./show : -n 2", "ant ant bee"),
                             ("-hosts ant,bee -n 1 ./show : -n 1 -H cat ./show : -n 1", "ant cat bee")):
            with self.subTest(flags):
                lines = self.lines(MPIEXEC, *flags.split(), "./show")
                self.assertEqual(" ".join(re.findall(r"@(\w+)", " ".join(lines))), hosts)

    def test_equivalent_files_start_the_same_job(self) -> None:
        for content in (
            b"-n 1 -env A a ./show 'x # y'\n-n 2 -env A a ./show $B\n",
            b"\xef\xbb\xbf# it's a run\r\n-genv A a\r\n\r\n  -n\xc2\xa01\t./show \"x # y\" # one\r\n-np 2 ./show $B",
            b"-genv A a -n 1 \\ \r ./show x\\ \\#\\ y : -n 2 \\\n./show '$B'\n",
        ):
            (self.folder / "plan").write_bytes(content)
            for flag in ("-configfile", "--app"):
                with self.subTest(content):
                    self.assertEqual(self.lines(MPIEXEC, flag, "plan"), ["0@ a<x # y>", "1@ a<$B>", "2@ a<$B>"])

    def test_command_line_holds_for_each_line(self) -> None:
        self.write("plan", "./show\n-host cat ./show\n./show")
        self.assertEqual(self.lines(MPIEXEC, "-H", "ant,bee", "--app", "plan", "-env", "A", "a"),
                         ["0@ant a<>", "1@cat a<>", "2@bee a<>"])

    def test_mpirun_rsh_has_a_colon_before_the_program(self) -> None:
        self.write("plan", "-n 1 : ./show x\n-n 1 : ./show y\n")
        self.assertEqual(self.lines(TREE / "bin/mpirun_rsh", "-config", "plan"), ["0@ <x>", "1@ <y>"])

    def test_bad_file_is_named(self) -> None:
        for line in ("-n two ./show", "-n 2", "-host ant", "--fast ./show", "./show 'x", "--app plan", "-d 2 ./show"):
            with self.subTest(line):
                self.write("plan", f"./show\r\n\r\n{line}\r\n./show\r\n")
                self.assert_one_message(self.run_command(MPIEXEC, "--app", "plan"), 2, "plan, line 3: ")
        for content, more, fragment in (("# none", [], "without a program"), ("./show \\", [], "backslash"),
                                        ("./show", ["true"], "must name none")):
            self.write("plan", content)
            self.assert_one_message(self.run_command(MPIEXEC, "--app", "plan", *more), 2, fragment)

    def test_path_mask_and_excluded_variables(self) -> None:
        self.write("tools/true", '#!/bin/sh\necho "$(umask) ${A-none}"', 0o755)
        flags = "-host ant -path tools -umask 027 -genvexcl A true".split()
        self.assertEqual(self.output(MPIEXEC, *flags, env={"A": "a"}), "0027 none\n")


class Identity(MockHosts):
    def test_every_launchers_names_for_the_local_rank(self) -> None:
        for rank, size in (("MPI_LOCALRANKID", "MPI_LOCALNRANKS"), ("PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"),
                           ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
                           ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"),
                           ("PMI_LOCAL_RANK", "PMI_LOCAL_SIZE")):
            show = script(f'echo "$OMPI_COMM_WORLD_RANK ${rank}/${size}"')
            self.assertEqual(self.lines(MPIEXEC, *TWO_HOSTS, "-n", 3, *show, env={rank: "9"}),
                             ["0 0/2", "1 0/1", "2 1/2"])

    def test_another_launcher_gets_none_of_them(self) -> None:
        inner = [MPIEXEC, "--launch-template", "env %C", *script('echo "${OMPI_COMM_WORLD_LOCAL_RANK-unset}"')]
        self.assertEqual(self.output(MPIEXEC, "-n", 1, *inner), "unset\n")

    def test_universe_size(self) -> None:
        rank = script('pmi get_universe_size; [ "$PMI_RANK" != 0 ] || echo "${reply##*=}"')
        for flags, env, size in (("-host localhost:5 -n 1", {}, 5), ("-hosts ant:2,bee:4 -n 1", {}, 6),
                                 ("-usize 7 -n 1", {}, 7), ("-n 1", {"MPIEXEC_UNIVERSE_SIZE": "9"}, 9),
                                 ("-host localhost:1 -n 2", {}, 2)):
            self.assertEqual(self.output(MPIEXEC, *flags.split(), *rank, env=env), f"{size}\n")

    def test_memory_policy_reaches_the_rank(self) -> None:
        if not Path("/proc/self/numa_maps").exists():
            self.skipTest("needs a kernel with NUMA")
        result = self.run_command(MPIEXEC, "-n", 1, "--mem-bind", "local", "cat", "/proc/self/numa_maps")
        if "cannot bind its memory: Operation not permitted" in result.stderr:
            self.skipTest("a sandbox forbids it")
        self.assertRegex(result.stdout, r"\A\w+ bind:\d")


class Streams(MockHosts):
    def contents(self, pattern: str) -> dict[str, list[str]]:
        return {str(path.relative_to(self.folder)): sorted(path.read_text().splitlines())
                for path in self.folder.glob(pattern)}

    def test_choice_of_input(self) -> None:
        chain = [MPIEXEC, "-l", "-hosts", "localhost,ant,bee:2"]
        for choice, expected in (("0", "[0] x\n"), ("3", "[3] x\n"), ("none", "")):
            self.assertEqual(self.output(*chain, "--stdin", choice, "cat", input="x\n", env={"WEFT_FAN_OUT": "1"}),
                             expected)
        for choice, fragment in (("4", "the job has 4 ranks"), ("all", "one rank or none")):
            self.assert_one_message(self.run_command(*chain, "-s", choice, "cat"), 2, fragment)

    def test_labels(self) -> None:
        flags = ["-prepend-pattern", "%r/%h%% ", "--merge-stderr-to-stdout"]
        self.assertEqual(self.lines(MPIEXEC, *TWO_HOSTS, *flags, *BOTH_STREAMS),
                         [f"0/{HOST}% err 0", f"0/{HOST}% out 0", "1/ant% err 1", "1/ant% out 1"])
        self.assertRegex(self.output(MPIEXEC, "-n", 1, "--output", "tag,timestamp", "echo", "x"),
                         r"\A\[\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}\] \[0\] x\n\Z")
        self.assert_one_message(self.run_command(MPIEXEC, "-prepend-pattern", "%x", "true"), 2, '"%x"')

    def test_files_in_place_of_the_streams(self) -> None:
        self.write("log.all", "stale\n")
        flags = "-outfile-pattern log.%r -errfile-pattern log.all".split()
        self.assertEqual(self.output(MPIEXEC, *TWO_HOSTS, *flags, *BOTH_STREAMS), "")
        self.assertEqual(self.contents("log.*"),
                         {"log.0": ["out 0"], "log.1": ["out 1"], "log.all": ["err 0", "err 1"]})

    def test_files_beside_the_streams(self) -> None:
        for name, suffix, shown in (("5%d", "", ["out 0", "out 1"]), ("quiet", ":nocopy", [])):
            result = self.run_command(MPIEXEC, *TWO_HOSTS, "--output-filename", name + suffix, *BOTH_STREAMS)
            self.assertEqual(sorted(result.stdout.splitlines()), shown)
            self.assertEqual(self.contents(f"{name}/*/*/*"), {f"{name}/1/rank.{rank}/std{kind}": [f"{kind} {rank}"]
                                                              for rank in (0, 1) for kind in ("out", "err")})

    def test_file_that_cannot_be_written(self) -> None:
        for pattern, fragment in (("/dev/null/%r", "/dev/null/0"), ("/dev/full", "No space left")):
            result = self.run_command(MPIEXEC, "-n", 1, "-outfile-pattern", pattern, "echo")
            self.assert_one_message(result, 1, fragment)


class Endings(MockHosts):
    def test_others_outlive_a_failure_on_request(self) -> None:
        failing, lasting = script("touch failed; exit 3"), script("await failed; sleep 0.7; echo done")
        result = self.run_command(MPIEXEC, "-disable-auto-cleanup", "-print-all-exitcodes", "-hosts", "ant,bee",
                                  *failing, ":", *lasting)
        self.assertEqual((result.returncode, result.stdout), (3, "done\n"))
        self.assertEqual(sorted(result.stderr.splitlines()),
                         ["weft: rank 0 on ant ended: exited with status 3",
                          "weft: rank 0 on ant: exited with status 3",
                          "weft: rank 1 on bee ended: exited with status 0"])

    def test_but_not_while_they_wait_for_it(self) -> None:
        result = self.run_command(MPIEXEC, "-disable-auto-cleanup", "false", ":", *script("init; pmi barrier_in"))
        self.assert_one_message(result, 1, "rank 0")


class Spellings(MockHosts):
    def test_each_has_one_meaning(self) -> None:
        entries = re.findall(r"^  (-.*)", self.output(MPIEXEC, "--help"), re.MULTILINE)
        spellings = Counter(word.strip("-,") for entry in entries for word in entry.split() if word.startswith("-"))
        self.assertEqual([name for name, count in spellings.items() if count > 1], [])

    def test_only_a_near_typo_gets_a_suggestion(self) -> None:
        for flag, meant in (("--rankfiel", "--rankfile"), ("--map_by", "--map-by"), ("--exclusive", ""), ("-k", "")):
            said = self.run_command(MPIEXEC, flag, "true").stderr
            self.assertEqual("".join(re.findall(r"nearest is (\S+)\.", said)), meant, said)
