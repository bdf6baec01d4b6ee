"""Jobs that a remote shell spreads over hosts behave as they do on one."""

import os
import shutil
import signal

from mock_hosts import MockHosts
from support import MPIEXEC, TREE, finish, heed_signals, read_numbers, script

# The launcher starts ant, which starts bee, which starts cat.
CHAIN = ["env", "WEFT_FAN_OUT=1", MPIEXEC, "-hosts", "ant,bee,cat"]
# Prints the ids of the host's supervisor, a rank, and a child that has left the rank's session.
LINGERING = script("setsid sleep 100 & echo $PPID $$ $!; wait")


class Tree(MockHosts):
    def test_no_host_starts_more_than_the_fan_out(self) -> None:
        self.assertEqual(self.placement("-hosts", "a,b,c,d,e,f,g", env={"WEFT_FAN_OUT": "2"}), "a b c d e f g")
        self.assertEqual(self.logins(), ["a b", "a c", "d e", "d f", "f g", "launcher a", "launcher d"])

    def test_values_are_fetched_at_any_time_and_never_stale(self) -> None:
        rank = script("""init
            for run in 1 2; do
                pmi put "key=k$PMI_RANK" "value=$run.$PMI_RANK"
                pmi barrier_in
                for key in k0 k3 k5 absent; do pmi get key=$key; seen+=" ${reply##*=}"; done
                pmi barrier_in
            done
            pmi finalize; echo $seen""")
        self.assertEqual(self.lines(*CHAIN, "-n", 6, *rank),
                         ["1.0 1.3 1.5 key_not_found 2.0 2.3 2.5 key_not_found"] * 6)

    def test_words_arrive_unchanged(self) -> None:
        odd = "a  b'c\"d\n$HOME `x` \\ *;é"
        (self.folder / odd).mkdir()
        rank = ["sh", "-c", 'printf "<%s>" "$A" "$B" "$(pwd -P)" "$@"', "sh", odd, ""]
        expected = f"<{odd}><{odd}><{self.folder / odd}><{odd}><>"
        flags = [MPIEXEC, "-host", "ant", "-genv", "A", odd]
        self.assertEqual(self.output(*flags, "-wdir", odd, *rank, env={"B": odd}), expected)
        self.assertEqual(self.output(*flags, *rank, env={"B": odd}, cwd=self.folder / odd), expected)

    def test_installation_and_remote_shell_in_odd_folders(self) -> None:
        (self.folder / "it's here/bin").mkdir(parents=True)
        mpiexec = shutil.copy(TREE / "bin/mpiexec", self.folder / "it's here/bin")
        shutil.move(self.folder / "mock/ssh", self.folder / "my shell")
        for flags, env in ((["-launcher-exec", "./my shell"], {}), ([], {"WEFT_REMOTE_SHELL": "'./my shell' -x"})):
            self.assertEqual(self.output(mpiexec, *flags, "-host", "ant", "printenv", "MOCK_HOST",
                                         env=env | {"WEFT_REDIRECT": "off"}), "ant\n")

    def test_login_messages_are_dropped(self) -> None:
        self.assertEqual(self.placement("-hosts", "chatty"), "chatty")

    def test_streams(self) -> None:
        lines = [f"{number:099}" for number in range(20000)]
        rank = script('echo "$PMI_RANK" >&2; cat; seq -f %099.0f 0 19999')
        result = self.run_command(*CHAIN, "-l", *rank, input="\n".join(lines) + "\n")
        self.assertEqual(sorted(result.stderr.splitlines()), ["[0] 0", "[1] 1", "[2] 2"])
        for number, expected in enumerate((lines * 2, lines, lines)):
            own = [line[4:] for line in result.stdout.splitlines() if line.startswith(f"[{number}] ")]
            self.assertTrue(own == expected, f"the output of rank {number}")

    def test_reader_that_has_seen_enough_ends_the_job(self) -> None:
        self.assertEqual(self.output("sh", "-c", '"$@" | head -n 1', "sh", *CHAIN, "yes"), "y\n")

    def test_signals(self) -> None:
        job = self.start(*CHAIN, *script("trap 'echo saved' USR1; echo $$; while :; do sleep 100 & wait; done 2>&-"),
                         preexec_fn=heed_signals)
        ranks = read_numbers(job, 3)
        job.send_signal(signal.SIGUSR1)
        self.assertEqual([job.stdout.readline() for _ in ranks], ["saved\n"] * 3)
        job.terminate()
        result = finish(job)
        self.assertEqual((result.returncode, result.stderr), (143, ""))
        self.assert_all_end(ranks)


class Faults(MockHosts):
    def test_failure_of_a_far_rank(self) -> None:
        for command, status, message in (
            (script("init; kill -SEGV $$"), 139, "rank 2 on cat: killed by signal 11"),
            (["true"], 1, "rank 2 on cat: exited without calling MPI_Init"),
            (["./missing"], 127, 'on cat: cannot run "./missing"'),
            (["-wdir", "gone", "true"], 1, "on cat: cannot use"),
        ):
            with self.subTest(message):
                result = self.run_command(*CHAIN, "-n", 2, *script("init; pmi barrier_in"), ":", *command)
                self.assert_one_message(result, status, message)

    def test_failure_reaches_ranks_whose_output_nobody_reads(self) -> None:
        job = self.start(*CHAIN, *script("echo $$ >flooder; exec yes"), ":",
                         *script("sleep 0.2; touch failing; exit 3"))
        self.assert_soon((self.folder / "failing").exists, "the job starts")
        self.assert_all_end([int((self.folder / "flooder").read_text())])
        self.assert_one_message(finish(job), 3, "rank 1 on bee")

    def test_host_that_cannot_be_reached(self) -> None:
        for flags, cause in (
            ("-hosts localhost,refusing",
             'refusing: ssh exited with status 255 and said "ssh: connect to host refusing'),
            ("-hosts localhost,silent", "silent: no answer for 1 s"),
            ("-hosts ant -launcher-exec absent", 'ant: cannot run "absent"'),
        ):
            with self.subTest(flags):
                result = self.run_command(MPIEXEC, *flags.split(), *LINGERING, env={"WEFT_HOST_TIMEOUT": "1"})
                self.assert_one_message(result, 1, f"cannot start ranks on {cause}")
                self.assert_all_end(map(int, result.stdout.split()))

    def test_interrupt_does_not_wait_for_a_silent_host(self) -> None:
        job = self.start(MPIEXEC, "-host", "silent", "true", preexec_fn=heed_signals)
        self.assert_soon(lambda: self.logins() != [], "ssh starts")
        job.send_signal(signal.SIGINT)
        self.assertEqual(job.wait(timeout=10), 130)

    def test_lost_host(self) -> None:
        job = self.start(*CHAIN, "-l", *LINGERING)
        pids = [int(word) for line in sorted(job.stdout.readline() for _ in range(3)) for word in line.split()[1:]]
        os.kill(pids[3], signal.SIGKILL)
        self.assert_one_message(finish(job), 1, "lost the host bee: ", "killed by signal 9")
        self.assert_all_end(pids)

    def test_killed_launcher_leaves_nothing(self) -> None:
        job = self.start(*CHAIN, *LINGERING)
        pids = read_numbers(job, 3)
        job.kill()
        self.assert_all_end(pids)
