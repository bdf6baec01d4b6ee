"""Failures, signals, and what is left afterwards."""

import os
import signal
import subprocess
import time

from support import HOST, MPIEXEC, ToolTest, finish, heed_signals, process_state, read_numbers, script

# Prints the ids of the supervisor, a wrapper script, its program, and a child that has left the session.
WRAPPED = script("sleep 100 & program=$!; setsid sleep 100 & echo $PPID $$ $program $!; wait")


class Failures(ToolTest):
    def test_one_message_names_the_rank_and_the_cause(self) -> None:
        for body, status, cause in (
            ("init; kill -SEGV $$", 139, "killed by signal 11 (Segmentation fault)"),
            ("init; kill -KILL $$", 137, "killed by signal 9"),
            ("exit 7", 7, "exited with status 7"),
            ("init; exit 7", 7, "exited with status 7 without calling MPI_Finalize"),
            ("init", 1, "exited with status 0 without calling MPI_Finalize"),
            ("init; pmi finalize; exit 3", 3, "exited with status 3"),
            ("true", 1, "exited without calling MPI_Init"),
            ("sleep 0.1", 1, "exited without calling MPI_Init"),
        ):
            with self.subTest(body):
                result = self.run_command(MPIEXEC, "-n", 3, *script("init; pmi barrier_in"), ":", *script(body))
                self.assert_one_message(result, status, f"weft: rank 3 on {HOST}: {cause}")

    def test_only_the_first_failure_counts(self) -> None:
        result = self.run_command(MPIEXEC, *script("trap 'exit 9' TERM; sleep 100 & wait"), ":", *script("exit 4"))
        self.assert_one_message(result, 4, "rank 1")

    def test_ranks_that_ignore_sigterm_end_too(self) -> None:
        result = self.run_command(MPIEXEC, *script("trap '' TERM; sleep 100 & echo $$ $!; touch ready; wait"), ":",
                                  *script("await ready; exit 2"))
        self.assert_one_message(result, 2, "rank 1")
        self.assert_all_end(map(int, result.stdout.split()))

    def test_abort_is_silent_and_keeps_the_last_words(self) -> None:
        for code, status in ((7, 7), (0, 0), (-1, 255), (256, 1)):
            aborting = script(f"init; printf last; echo why >&2; pmi abort exitcode={code}")
            result = self.run_command(MPIEXEC, "sleep", 100, ":", *aborting)
            self.assertEqual((result.returncode, result.stdout, result.stderr), (status, "last", "why\n"))

    def test_rank_that_explains_a_failure_may_be_the_last_to_exit(self) -> None:
        result = self.run_command(MPIEXEC, *script("touch ready; await failing; echo usage; exit 1"), ":",
                                  *script("await ready; touch failing; exit 1"))
        self.assertEqual((result.returncode, result.stdout), (1, "usage\n"))

    def test_time_limit(self) -> None:
        result = self.run_command(MPIEXEC, "-n", 2, "sleep", 100, env={"MPIEXEC_TIMEOUT": "1"})
        self.assert_one_message(result, 124, "time limit of 1 s")


class Signals(ToolTest):
    def start_ranks(self, body: str) -> tuple[subprocess.Popen[str], list[int]]:
        job = self.start(MPIEXEC, "-n", 2, *script(f"{body}; echo $$; while :; do sleep 100 & wait; done"),
                         preexec_fn=heed_signals)
        return job, read_numbers(job, 2)

    def test_handlers_run_once(self) -> None:
        for name in ("INT", "TERM", "HUP", "USR1", "USR2"):
            with self.subTest(name):
                job, _ = self.start_ranks(f"exec 2>&-; trap 'echo {name}; kill -KILL $!; exit' {name}")
                os.killpg(job.pid, signal.Signals["SIG" + name])
                self.assertEqual(finish(job).stdout, f"{name}\n{name}\n")

    def test_terminated_job_is_silent(self) -> None:
        job, ranks = self.start_ranks("true")
        job.terminate()
        result = finish(job)
        self.assertEqual((result.returncode, result.stderr), (143, ""))
        self.assert_all_end(ranks)

    def test_second_interrupt_kills_ranks_that_ignore_the_first(self) -> None:
        job, ranks = self.start_ranks("trap '' INT")
        job.send_signal(signal.SIGINT)
        time.sleep(1)
        self.assertIsNone(job.poll())
        job.send_signal(signal.SIGINT)
        self.assertEqual(finish(job).returncode, 130)
        self.assert_all_end(ranks)

    def test_suspend_and_resume(self) -> None:
        job, ranks = self.start_ranks("true")
        for sent, state in ((signal.SIGTSTP, "T"), (signal.SIGCONT, "S")):
            job.send_signal(sent)
            self.assert_soon(lambda: all(process_state(pid) == state for pid in [job.pid, *ranks]), sent.name)


class Leftovers(ToolTest):
    def test_sigkill_of_any_process_leaves_none(self) -> None:
        for victim in ("launcher", "process group", "supervisor", "rank"):
            with self.subTest(victim):
                job = self.start(MPIEXEC, "-n", 2, *WRAPPED)
                pids = read_numbers(job, 2)
                target = {"launcher": job.pid, "process group": -job.pid, "supervisor": pids[0], "rank": pids[1]}
                os.kill(target[victim], signal.SIGKILL)
                self.assert_all_end(pids)
                self.assertIn(finish(job).returncode, (137, -signal.SIGKILL))

    def test_sigkill_reaches_a_nested_job(self) -> None:
        job = self.start(MPIEXEC, "-n", 1, MPIEXEC, "-n", 2, *WRAPPED)
        pids = read_numbers(job, 2)
        job.kill()
        self.assert_all_end(pids)

    def test_children_from_before_the_launcher_are_spared(self) -> None:
        job = self.start("sh", "-c", 'sleep 100 >&- 2>&- & echo $!; exec "$@"', "sh", MPIEXEC, "-n", 1, *WRAPPED)
        bystander, supervisor, *_ = read_numbers(job, 2)
        os.kill(supervisor, signal.SIGKILL)
        self.assert_one_message(finish(job), 137, "supervisor")
        self.assert_survives(bystander)

    def test_clean_end_neither_waits_for_nor_kills_a_detached_child(self) -> None:
        for redirections in ("<&- >&- 2>&-", ""):
            self.assert_survives(int(self.output(MPIEXEC, "-n", 1, *script(f"sleep 100 {redirections} & echo $!"))))
