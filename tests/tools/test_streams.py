"""Standard input, output and error."""

import os
import pty
import random
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from support import MPIEXEC, ToolTest, finish, heed_signals, script


class Output(ToolTest):
    def test_streams_stay_apart_and_are_labelled(self) -> None:
        for flag in ("-l", "-prepend-rank", "--tag-output", "--label"):
            result = self.run_command(MPIEXEC, flag, "-n", 2, *script(r"printf 'a\nb\n'; echo c >&2"))
            self.assertEqual(sorted(result.stdout.splitlines()), ["[0] a", "[0] b", "[1] a", "[1] b"])
            self.assertEqual(sorted(result.stderr.splitlines()), ["[0] c", "[1] c"])

    def test_flood_on_both_streams_is_not_torn(self) -> None:
        rank = script('yes "out $PMI_RANK out" | head -n 50000 & yes "error $PMI_RANK" | head -n 50000 >&2; wait')
        result = self.run_command(MPIEXEC, "-n", 4, *rank, stderr=subprocess.STDOUT)
        self.assertEqual(Counter(result.stdout.splitlines()),
                         {line: 50000 for rank in range(4) for line in (f"out {rank} out", f"error {rank}")})

    def test_lines_written_slowly_are_not_torn(self) -> None:
        rank = script('for _ in 1 2; do printf "$PMI_RANK begins"; sleep 0.25; echo " and $PMI_RANK ends"; done')
        self.assertEqual(self.lines(MPIEXEC, "-l", "-n", 3, *rank),
                         [f"[{rank}] {rank} begins and {rank} ends" for rank in range(3) for _ in range(2)])

    def test_lines_longer_than_any_buffer_are_not_torn(self) -> None:
        lines = self.lines(MPIEXEC, "-n", 3, *script(r'head -c 3000000 /dev/zero | tr \\0 "$PMI_RANK"; echo'))
        self.assertEqual([(set(line), len(line)) for line in lines], [({rank}, 3000000) for rank in "012"])

    def test_line_cut_by_stdio_waits_for_its_end(self) -> None:
        self.write("block", "x" * 4090 + "\nbegin")
        job = self.start(MPIEXEC, *script("cat block; sleep 0.4; touch cut; read -r; echo end"), ":",
                         *script("await cut; echo other"))
        self.assertEqual([job.stdout.readline()[:5] for _ in range(2)], ["xxxxx", "other"])
        self.assertEqual(job.communicate("\n")[0], "beginend\n")

    def test_unfinished_last_lines_stay_apart(self) -> None:
        self.assertEqual(self.output(MPIEXEC, "-n", 2, "printf", "end"), "end\nend")

    def test_prompt_shows_and_does_not_silence_others(self) -> None:
        job = self.start(MPIEXEC, *script('printf "Name? "; read -r name; echo "hello $name"'), ":",
                         *script("await asked; echo other"))
        self.assertEqual(job.stdout.read(6), "Name? ")
        self.write("asked", "")
        self.assertEqual(job.stdout.read(7), "\nother\n")
        self.assertEqual(job.communicate("Ada\n"), ("hello Ada\n", ""))

    def test_unread_output_costs_little_memory_and_does_not_hide_a_failure(self) -> None:
        job = self.start(MPIEXEC, *script("echo $PPID $$ >&2; exec yes"), ":", *script("await fail; exit 5"))
        supervisor, writer = map(int, job.stderr.readline().split())
        time.sleep(0.3)
        peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{supervisor}/status").read_text())[1]
        self.assertLess(int(peak_kib), 16 << 10)
        self.write("fail", "")
        self.assert_all_end([writer])
        self.assert_one_message(finish(job), 5, "rank 1")

    def test_closed_reader_ends_the_job_quietly(self) -> None:
        self.assertEqual(self.output("bash", "-c", '"$0" -n 2 yes | head -n 1; echo "${PIPESTATUS[0]}"', MPIEXEC),
                         "y\n141\n")

    def test_full_disk_is_reported(self) -> None:
        with open("/dev/full", "w") as full:
            self.assert_one_message(self.run_command(MPIEXEC, "-n", 2, "echo", stdout=full), 1, "No space left")

    def test_output_of_a_child_that_outlives_its_rank(self) -> None:
        self.assertEqual(self.output(MPIEXEC, "-n", 1, *script("(sleep 0.1; echo late) &")), "late\n")

    def test_ranks_see_a_terminal_if_the_launcher_does(self) -> None:
        reader, terminal = pty.openpty()
        with open(reader, "rb", buffering=0) as screen, open(terminal, "wb") as stdout:
            self.output(MPIEXEC, "-l", "-n", 1, *script("[ -t 1 ] && echo terminal"), stdout=stdout)
            self.assertEqual(os.read(screen.fileno(), 100), b"[0] terminal\r\n")


class Input(ToolTest):
    def test_only_rank_0_reads(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-l", "-n", 3, "wc", "-c", input="x" * 1000000),
                         ["[0] 1000000", "[1] 0", "[2] 0"])

    def test_rank_0_reads_the_controlling_terminal_and_ctrl_c_ends_the_job(self) -> None:
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        job = self.start("sh", "-c", 'exec "$@" <"$0"', os.ttyname(terminal), MPIEXEC, "-n", 2, "cat",
                         preexec_fn=heed_signals)
        os.write(keyboard, b"typed\n")
        self.assertEqual(job.stdout.readline(), "typed\n")
        os.write(keyboard, b"\x03")
        self.assertEqual(finish(job).returncode, 130)

    def test_binary_data_passes_through(self) -> None:
        data = random.Random(1).randbytes(3 << 20)
        self.assertTrue(self.run_command(MPIEXEC, "-n", 2, "cat", input=data, text=False).stdout == data)
