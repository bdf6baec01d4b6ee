"""The PMI-1 wire, as a rank sees it."""

from support import HOST, MPIEXEC, ToolTest, script


class PmiServer(ToolTest):
    def test_replies(self) -> None:
        requests = {
            "init pmi_version=1 pmi_subversion=1": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
            "get_maxes": "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024",
            "get_appnum": "appnum rc=0 appnum=0",
            "get_universe_size": "universe_size rc=0 size=3",
            "get kvsname=any key=PMI_process_mapping": "get_result rc=0 value=(vector,(0,1,3))",
            "get kvsname=any key=absent": "get_result rc=1 msg=key_not_found",
            "put kvsname=any key=k value=v": "put_result rc=0",
            "barrier_in": "barrier_out rc=0",
            "finalize": "finalize_ack rc=0",
        }
        rank = script('for request; do pmi "$request"; [ "$PMI_RANK" != 1 ] || echo "$reply"; done')
        self.assertEqual(self.output(MPIEXEC, "-ppn", 3, *rank, "rank", *requests).splitlines(),
                         [f"cmd={reply}" for reply in requests.values()])

    def test_values_cross_the_barrier_in_each_of_two_runs(self) -> None:
        rank = script("""for run in 1 2; do
            init
            [ "$PMI_RANK" != 2 ] || sleep 0.1
            pmi put kvsname=any "key=k$PMI_RANK" "value=run=$run,from=$PMI_RANK"
            pmi barrier_in
            pmi get kvsname=any "key=k$(((PMI_RANK + 1) % 3))"
            echo "$PMI_RANK ${reply#*value=}"
            pmi barrier_in
            pmi finalize
        done""")
        self.assertEqual(self.lines(MPIEXEC, "-n", 3, *rank),
                         [f"{rank} run={run},from={(rank + 1) % 3}" for rank in range(3) for run in (1, 2)])

    def test_each_job_has_one_name_of_its_own(self) -> None:
        jobs = [self.lines(MPIEXEC, "-n", 2, *script('pmi get_my_kvsname; echo "$reply"')) for _ in range(2)]
        self.assertEqual(jobs[0][0], jobs[0][1])
        self.assertNotEqual(jobs[0][0], jobs[1][0])

    def test_request_in_pieces(self) -> None:
        rank = script('printf cmd=get_ >&"$PMI_FD"; sleep 0.05; echo appnum >&"$PMI_FD"; head -n 1 <&"$PMI_FD"')
        self.assertEqual(self.output(MPIEXEC, "-n", 1, *rank), "cmd=appnum rc=0 appnum=0\n")

    def test_misuse_ends_the_job(self) -> None:
        for body, fragment in (
            ("pmi dance", '"cmd=dance"'),
            ("pmi init pmi_version=2 pmi_subversion=0", "PMI version 2"),
            ('head -c 10000 /dev/zero >&"$PMI_FD"', "other than a PMI request"),
            ('yes cmd=get_maxes >&"$PMI_FD"', "does not read"),
        ):
            with self.subTest(body):
                result = self.run_command(MPIEXEC, "-n", 1, *script(f"exec 2>/dev/null; {body}"))
                self.assert_one_message(result, 1, f"rank 0 on {HOST}: ", fragment)
