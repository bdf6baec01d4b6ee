"""Profiles and timelines of a program whose traffic is known, and the page in a browser."""

import html
import json
import os
import re
import shutil

from jobs import ON_MOCK_HOSTS, PROGRAMS, TRANSPORTS, is_starved
from support import MPIEXEC, TREE, ToolTest

TRAFFIC = PROGRAMS / "known_traffic"
ROUNDS, RANKS = 10, 4
MARKUP = '</script><img src=x onerror="document.body.remove()">&amp;'
NUMBERS = re.compile(r'(<script id="profile" type="application/json">)(.*?)(</script>)')


class Profile(ToolTest):
    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def render(self, page):
        """The page's elements after its script has run, without the script."""
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
                 f"--user-data-dir={self.folder}/browser", *["--no-sandbox"] * (os.geteuid() == 0)]
        result = self.run_command("chromium", *flags, "--dump-dom", page.as_uri(), timeout=120)
        return result.stdout.partition('<script id="profile"')[0]

    def test_counts_and_the_slow_rank(self):
        layouts = {name: (["-n", RANKS], env) for name, env in TRANSPORTS.items()}
        for name, (flags, env) in (layouts | {"hosts": (["-hosts", "a:2,b:2"], ON_MOCK_HOSTS)}).items():
            with self.subTest(name):
                self.output(MPIEXEC, *flags, "--profile", "run.json", TRAFFIC, ROUNDS, 200000, "ring", env=env)
                self.check_counts(self.read("run.json"))

    def check_counts(self, profile):
        each = ROUNDS * RANKS
        self.assertEqual(profile["version"], 1)
        calls = {call["name"]: (call["calls"], call["bytes"]) for call in profile["functions"]}
        expected = {"MPI_Sendrecv": (each, each * 100000), "MPI_Start": (each, each * 100), "MPI_Irecv": (each, 0),
                    "MPI_Allreduce": (each, each * 3), "MPI_Put": (RANKS, RANKS * 8), "MPI_Send": (RANKS, 0),
                    "MPI_Win_fence": (2 * RANKS, 0), "MPI_Finalize": (RANKS, 0)}
        self.assertEqual({name: calls[name] for name in expected}, expected)
        self.assertCountEqual(profile["traffic"]["pairs"],
                              [[rank, (rank + 1) % RANKS, 2 * ROUNDS, ROUNDS * 100100] for rank in range(RANKS)] +
                              [[rank, (rank - 1) % RANKS, 1, 8] for rank in range(RANKS)])
        self.assertEqual([(size["from"], size["to"], size["messages"]) for size in profile["sizes"]],
                         [(8, 15, RANKS), (64, 127, each), (65536, 131071, each)])
        self.assertIn({"name": "ring", "operations": 2 * each, "bytes": each * 100100}, profile["communicators"])
        if profile["slowest_rank"] is not None or not is_starved(profile):
            self.assertEqual(profile["slowest_rank"], 2, (profile["findings"], profile["ranks"]))
            self.assertRegex(" ".join(profile["findings"]), "rank 2 on .* outside MPI")
        for rank in profile["ranks"]:
            self.assertTrue(rank["waiting_seconds"] <= rank["mpi_seconds"] <= rank["seconds"], rank)

    def test_page(self):
        program = shutil.copy(TRAFFIC, self.folder / "<b>solver")
        self.output(MPIEXEC, "-n", RANKS, program, ROUNDS, 200000, MARKUP,
                    env={"WEFT_PROFILE": "run.html", "LD_LIBRARY_PATH": str(TREE / "lib")})
        source = (self.folder / "run.html").read_text()
        self.assertNotRegex(source, r"https?:|<link|<img")
        profile = json.loads(NUMBERS.search(source)[2])
        self.assertIn(MARKUP, [each["name"] for each in profile["communicators"]])
        blamed = re.search(r": rank \d on", " ".join(profile["findings"]))[0]
        page = self.render(self.folder / "run.html")
        for shown in ('<h1 id="program">&lt;b&gt;solver</h1>', f"<td>{html.escape(MARKUP, quote=False)}</td>",
                      blamed, ">known_traffic.c:24 in main</span>",
                      "<td>MPI_Sendrecv</td><td>40</td><td>3.81 MiB</td>",
                      '<canvas id="map" height="4"'):
            self.assertIn(shown, page)

        # A large job, with only the fields that version 1 has always had.
        for field in ("finished", "overview", "causes", "sites"):
            del profile[field]
        for rank in profile["ranks"]:
            del rank["missing"], rank["cpu_seconds"], rank["run_delay_seconds"]
        profile["ranks"] *= 4096 // RANKS
        profile["traffic"] = {"ranks_per_block": 32, "pairs": [[a, b, 1, a] for a in range(128) for b in range(128)]}
        numbers = json.dumps(profile).replace("<", "\\u003c")
        page = self.render(self.write("large.html", NUMBERS.sub(lambda found: found[1] + numbers + found[3], source)))
        for shown in ("4,096 ranks", blamed, "<td>MPI_Sendrecv</td>", "<td>MPI_COMM_WORLD</td>"):
            self.assertIn(shown, page)
        self.assertNotRegex(page, "undefined|NaN")
        self.assertEqual(page.count('title="rank '), 256)
        self.assertLess(page.count("<tr>"), 40)

    def test_names_that_are_not_utf8(self):
        self.output(MPIEXEC, "-n", 1, "--profile", "run.json", TRAFFIC, 1, 0, os.fsdecode(b'a"\xff\\'))
        self.assertIn('a"\ufffd\\', [each["name"] for each in self.read("run.json")["communicators"]])

    def test_neighbours_share_a_block_in_a_large_job(self):
        self.output(MPIEXEC, "-n", 130, "--profile", "run.json", TRAFFIC, 1, 0, "ring", env=TRANSPORTS["shm"],
                    timeout=120)
        traffic = self.read("run.json")["traffic"]
        self.assertEqual(traffic["ranks_per_block"], 2)
        self.assertIn([64, 0, 2, 100100], traffic["pairs"])

    def test_timeline(self):
        self.output(MPIEXEC, "-n", 3, "--timeline", "short.json", TRAFFIC, ROUNDS, 0, "ring")
        events = self.read("short.json")["traceEvents"]
        for rank in range(3):
            own = [event for event in events if event["pid"] == rank + 1]
            self.assertRegex(own[0]["args"]["name"], f"rank {rank} on")
            self.assertEqual([event["name"] for event in own].count("MPI_Allreduce"), ROUNDS)
            self.assertEqual(own[1:], sorted(own[1:], key=lambda event: event["ts"]))

    def test_timeline_is_bounded(self):
        self.output(MPIEXEC, "-n", 1, "--timeline", "long.json", TRAFFIC, 50000, 0, "ring")
        events = self.read("long.json")["traceEvents"]
        self.assertTrue(100000 <= len(events) <= 200001, len(events))
        self.assertIn("calls from", events[0]["args"]["name"])

    def test_files_that_cannot_be_written(self):
        job = [TRAFFIC, 1, 0, "ring"]
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 2, "--profile", "no/run.html", *job), 1, "no/run.html")
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 2, "--timeline", "/dev/full", *job), 0, "No space")
