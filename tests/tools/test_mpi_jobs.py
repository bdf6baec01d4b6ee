"""The launcher with a real MPI program, job_probe.c."""

import os
import random
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from support import HOST, MPIEXEC, TREE, ToolTest, finish, heed_signals, open_files, process_state, read_numbers, script

PROBE = TREE / "tests/bin/job_probe"
BROKEN_RESOLVER = TREE / "tests/lib/libbroken_resolver.so"
PAIR = ["rank 0 of 2: sum 1, program 0", "rank 1 of 2: sum 1, program 0"]
TRANSFERS = ["transfer to 0: 0 wrong, status 0", "transfer to 1: 0 wrong, status 0"]


class Starting(ToolTest):
    def test_several_programs_make_one_world(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, PROBE, ":", "-n", 1, PROBE),
                         [f"rank {rank} of 3: sum 3, program {rank // 2}" for rank in range(3)])

    def test_no_name_is_resolved(self) -> None:
        for blocking in ({}, {"LOOKUPS_BLOCK": "1"}):
            env = {"LD_PRELOAD": str(BROKEN_RESOLVER)} | blocking
            self.assertEqual(self.lines(MPIEXEC, "-host", HOST, "-n", 2, PROBE, env=env), PAIR)

    def test_script_runs_two_programs_in_turn(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, *script('"$0" && "$0"'), PROBE), sorted(PAIR * 2))

    def test_wrapper_that_closes_descriptors(self) -> None:
        wrapper = self.write("wrap", f"#!{sys.executable}\nimport subprocess, sys\nsubprocess.run(sys.argv[1:])", 0o755)
        in_turn = script('"$1" "$0" && "$1" "$0" && "$0" && eval "exec \\$0 $PMI_FD<&-"')
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, *in_turn, PROBE, wrapper), sorted(PAIR * 4))
        result = self.run_command(MPIEXEC, "-n", 1, *script('init; "$1" "$0"; pmi finalize'), PROBE, wrapper)
        self.assertIn("another_program_of_this_rank_is_in_MPI", result.stderr)

    def test_ranks_in_network_namespaces_of_their_own(self) -> None:
        apart = ["unshare", "--map-root-user", "--net"]
        if self.run_command("env", *apart, "true").returncode != 0:
            self.skipTest("no namespace can be made here")
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, *apart, PROBE), PAIR)
        self.assertEqual(self.lines(MPIEXEC, *apart, PROBE, "system", "true", ":", PROBE, "system", "true"), TRANSFERS)

    def test_other_launchers_names_for_the_rank_do_not_mislead(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, "env", "-u", "PMI_FD", "-u", "PMI_RANK", PROBE),
                         ["rank 0 of 1: sum 0, program 0"] * 2)

    def test_program_run_by_a_rank_is_a_world_of_one(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, PROBE, "system", shlex.quote(str(PROBE))),
                         ["rank 0 of 1: sum 0, program 0", *TRANSFERS])

    def test_job_started_by_a_rank_has_its_own_size(self) -> None:
        nested = shlex.join([str(MPIEXEC), "-n", "2", str(PROBE)])
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, PROBE, "system", nested), PAIR + TRANSFERS)

    def test_large_input_reaches_a_slow_rank_0_once(self) -> None:
        data = random.Random(2).randbytes(10_000_000)
        digest = sum(sum(data[offset::251]) * ((offset + 1) % 251) for offset in range(251))
        result = self.run_command(MPIEXEC, "-n", 2, PROBE, "digest", input=data, text=False)
        self.assertEqual(sorted(result.stdout.decode().splitlines()),
                         [f"rank 0: 10000000 bytes, digest {digest}", "rank 1: 0 bytes, digest 0"])


class Ending(ToolTest):
    def test_unflushed_text_survives_abort(self) -> None:
        result = self.run_command(MPIEXEC, "-n", 3, PROBE, "fail", "abort")
        self.assertEqual((result.returncode, result.stdout), (7, "last words"))
        self.assertLessEqual(len(result.stderr.splitlines()), 1, result.stderr)

    def test_rank_that_crashes_or_exits_early_is_named(self) -> None:
        for how, status, cause in (("crash", 139, "Segmentation fault"), ("exit", 1, "without calling MPI_Finalize")):
            result = self.run_command(MPIEXEC, "-n", 3, PROBE, "fail", how, env={"WEFT_CRASH_STACKS": "off"})
            self.assert_one_message(result, status, f"rank 2 on {HOST}", cause)

    def test_rank_that_never_joins_is_named(self) -> None:
        self.assert_one_message(self.run_command(MPIEXEC, PROBE, ":", "true"), 1, "rank 1", "without calling MPI_Init")

    def test_detached_child_neither_holds_the_launcher_nor_is_killed(self) -> None:
        for child in self.lines(MPIEXEC, "-n", 2, PROBE, "detach"):
            self.assert_survives(int(child))

    def test_no_ending_leaves_a_process_or_a_file(self) -> None:
        for ending, status in (("finalize", 0), ("abort", 7), ("interrupt", 130), ("kill launcher", -9),
                               ("kill all", -9)):
            with self.subTest(ending):
                job = self.start(MPIEXEC, "-n", 2, PROBE, "wait", env={"TMPDIR": str(self.folder)},
                                 preexec_fn=heed_signals)
                ranks = read_numbers(job, 2)
                self.assert_no_files_in_use(ranks)
                if ending == "interrupt":
                    job.send_signal(signal.SIGINT)
                elif ending.startswith("kill"):
                    if ending == "kill all":
                        job.send_signal(signal.SIGSTOP)
                        os.kill(ranks[0], signal.SIGKILL)
                    job.kill()
                else:
                    print(ending, file=job.stdin, flush=True)
                self.assert_all_end(ranks)
                self.assertEqual(finish(job).returncode, status)
                self.assertEqual(list(self.folder.iterdir()), [])

    def test_kill_in_the_middle_of_init_leaves_nothing(self) -> None:
        job = self.start(MPIEXEC, *script('echo $$; exec "$0"'), PROBE, ":", *script("echo $$; exec sleep 100"),
                         env={"TMPDIR": str(self.folder)})
        ranks = read_numbers(job, 2)
        self.assert_soon(lambda: any("libmpi" in Path(f"/proc/{pid}/maps").read_text() for pid in ranks), "no MPI")
        self.assert_no_files_in_use(ranks)
        job.kill()
        self.assert_all_end(ranks)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_nothing_is_left_though_no_process_can_clean_up(self) -> None:
        for in_init in (False, True):
            with self.subTest(in_init=in_init):
                job, supervisor, ranks = self.start_pair(in_init)
                self.assert_no_files_in_use([job.pid, supervisor, *ranks])
                for pid in (job.pid, supervisor, *ranks):
                    os.kill(pid, signal.SIGSTOP)
                for pid in (*ranks, supervisor, job.pid):
                    os.kill(pid, signal.SIGKILL)
                self.assert_all_end([supervisor, *ranks])
                self.assertEqual((finish(job).returncode, list(self.folder.iterdir())), (-signal.SIGKILL, []))

    def test_interrupt_in_the_middle_of_init_leaves_nothing(self) -> None:
        job, supervisor, ranks = self.start_pair(in_init=True)
        self.assert_no_files_in_use([job.pid, supervisor, *ranks])
        job.send_signal(signal.SIGINT)
        self.assert_all_end([supervisor, *ranks])
        self.assertEqual((finish(job).returncode, list(self.folder.iterdir())), (130, []))

    def start_pair(self, in_init: bool) -> tuple[subprocess.Popen[str], int, list[int]]:
        """The launcher, its supervisor, and two ranks that wait. With `in_init`, rank 1 never calls MPI_Init."""
        rank = script('echo "$PMI_RANK" $PPID $$ >&2; exec "$0" "$@"')
        second = ["sleep", 100] if in_init else [PROBE, "wait"]
        job = self.start(MPIEXEC, *rank, PROBE, "wait", ":", *rank, *second, env={"TMPDIR": str(self.folder)},
                         preexec_fn=heed_signals)
        (_, supervisor, first), (_, _, last) = sorted([*map(int, job.stderr.readline().split())] for _ in range(2))
        if in_init:
            maps = Path(f"/proc/{first}/maps")
            self.assert_soon(lambda: "libmpi" in maps.read_text() and process_state(first) == "S", "no MPI")
        else:
            self.assertCountEqual(read_numbers(job, 2), [first, last])
        return job, supervisor, [first, last]

    def assert_no_files_in_use(self, pids: list[int]) -> None:
        """/dev/shm is shared with other jobs, so ask the processes, not the folder."""
        for pid in pids:
            self.assertNotIn("/dev/shm/", Path(f"/proc/{pid}/maps").read_text())
            self.assertNotIn("/dev/shm/", " ".join(open_files(pid)))


class Containers(ToolTest):
    """The runtimes are doubles, which show what they were given and start the program with or without it."""

    def test_apptainer_is_told_of_the_tree_and_the_loaders_variables(self) -> None:
        runtime = self.write("apptainer", '#!/bin/sh\necho "$APPTAINER_BIND $APPTAINERENV_LD_AUDIT"\nexec "$3"', 0o755)
        env = {"APPTAINER_BIND": "/scratch", "WEFT_REDIRECT": "audit"}
        self.assertEqual(self.lines(MPIEXEC, "-n", 2, runtime, "exec", "image.sif", PROBE, env=env),
                         [f"/scratch,{TREE} {TREE}/lib/libweft_redirect.so"] * 2 + PAIR)

    def test_ranks_that_never_reach_weft_are_remarked_on_once(self) -> None:
        runtime = self.write("podman", '#!/bin/sh\nexec env -i "$3"', 0o755)
        self.assert_one_message(self.run_command(MPIEXEC, "-n", 3, runtime, "run", "image", PROBE), 0, "the image's")
        self.assertIn("the image's", self.run_command(MPIEXEC, "-n", 1, runtime, "run", "image", "false").stderr)
        self.output(MPIEXEC, "-n", 1, runtime, "run", "image", PROBE, env={"WEFT_REDIRECT": "off"})


class Algorithms(ToolTest):
    APART = {"WEFT_SHM": "off", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "WEFT_SHOW_ALGORITHMS": "on"}

    def test_the_choice_is_shown_and_can_be_overruled(self) -> None:
        for choice, name in (("", "recursive_doubling"), (" Allreduce = Rabenseifner,", "rabenseifner")):
            result = self.run_command(MPIEXEC, "-n", 2, PROBE, env=self.APART | {"WEFT_ALGORITHMS": choice})
            self.assertEqual(sorted(result.stdout.splitlines()), PAIR)
            self.assertIn(f"weft: allreduce of 4 bytes among 2 ranks: {name}\n", result.stderr)

    def test_a_wrong_name_gets_the_right_ones(self) -> None:
        result = self.run_command(MPIEXEC, "-n", 2, PROBE, env={"WEFT_ALGORITHMS": "bcast=ring"})
        self.assert_one_message(result, 1, '"bcast=ring"', "binomial, scatter_allgather, two_trees")
