"""`weft doctor` names each cause and its remedy, and fails only if a job could not run."""

import json

from jobs import ON_MOCK_HOSTS, PROGRAMS
from support import MPIEXEC, OVER_LOOPBACK, TREE, WEFT, ToolTest

DOUBLES = TREE / "tests/mpi/gpu/doubles"


class Doctor(ToolTest):
    def examine(self, *launcher, env=None, status=0):
        result = self.run_command(*launcher, WEFT, "doctor", "--json",
                                  env=OVER_LOOPBACK | {"WEFT_SHM": "on"} | (env or {}))
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(report["can_run"], status == 0)
        return report

    def assert_found(self, report, verdict, text, remedy=""):
        found = [each for each in report["findings"] if text in each["text"]]
        self.assertEqual([each["verdict"] for each in found], [verdict], report)
        self.assertIn(remedy, found[0]["remedy"])

    def test_healthy_host(self):
        lines = self.output(WEFT, "doctor", env=OVER_LOOPBACK)
        for pattern in (r"network: libfabric \d+\.\d+", "would choose tcp", r"cores: \d+ CPU", "launcher: none",
                        "limits:", "kernel copies:", "NVIDIA GPUs:", "A job can run here"):
            self.assertRegex(lines, pattern)

    def test_no_libfabric(self):
        missing = {"WEFT_LIBFABRIC": "/nowhere/libfabric.so.1"}
        self.assert_found(self.examine(env=missing), "problem", "no libfabric", "Install libfabric")
        on_two_hosts = self.examine(MPIEXEC, "-hosts", "a,b", env=ON_MOCK_HOSTS | missing, status=1)
        self.assert_found(on_two_hosts, "fatal", "no libfabric")

    def test_srun_without_pmi(self):
        step = {"SLURM_PROCID": "0", "SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8"}
        self.assert_found(self.examine(env=step, status=1), "fatal", "srun started 8 tasks with no PMI", "--mpi=pmi2")

    def test_gpu_drivers(self):
        cuda = {"LD_LIBRARY_PATH": str(DOUBLES / "cuda")}
        self.assert_found(self.examine(env=cuda), "ok", " devices")
        self.assert_found(self.examine(env=cuda | {"GPU_DOUBLE_FAULT": "stub"}), "problem", "stub", "LD_LIBRARY_PATH")
        incomplete = self.examine(env={"LD_LIBRARY_PATH": str(DOUBLES / "incomplete_cuda")})
        self.assert_found(incomplete, "problem", "libcuda lacks functions")

    def test_kernel_copies_denied(self):
        if self.run_command(PROGRAMS / "without_kernel_copy", "/bin/true").returncode == 77:
            self.skipTest("there is no seccomp")
        self.assert_found(self.examine(PROGRAMS / "without_kernel_copy"), "problem", "process_vm_readv")

    def test_settings(self):
        report = self.examine(env={"WEFT_GPU": "maybe", "WEFT_PROFIL": "x", "MV2_USE_CUDA": "1"}, status=1)
        self.assert_found(report, "fatal", "must be on or off")
        self.assert_found(report, "problem", "the nearest is WEFT_PROFILE")
        self.assert_found(report, "note", "does not need MV2_USE_CUDA")

    def test_job_tries_every_link(self):
        report = self.examine(MPIEXEC, "-hosts", "a:2,b,c", env=ON_MOCK_HOSTS)
        self.assert_found(report, "ok", "4 ranks on 3 hosts")
        self.assertEqual([link["failure"] for link in report["links"]], ["", "", ""])

    def test_report_has_versions_checks_and_timings(self):
        secrets = {"FI_PSM3_UUID": "secret", "FI_AUTH_KEY": "secret", "TOKEN": "secret"}
        lines = self.output(MPIEXEC, "-hosts", "a:2,b:3", WEFT, "doctor", "--report", "report.txt",
                            env=ON_MOCK_HOSTS | {"WEFT_SHM": "on"} | secrets)
        report = (self.folder / "report.txt").read_text()
        self.assertTrue(report.startswith(lines), report)
        for pattern in (r"^Weft \d", r"system: Linux \S+ on \S+; glibc \d", r"libfabric \d+\.\d+",
                        r"within a host +8 B +\d", r"between two hosts +16 MiB +\d",
                        r"2 pairs at once, slowest +1 MiB +\d", "A job can run here",
                        r" - \S+: [\d.]+ us, \d+ MB/s", "FI_PROVIDER=tcp"):
            self.assertRegex(report, pattern)
        self.assertNotIn("secret", report)
        self.assertNotIn("MV2_COMM_WORLD_RANK", report)

    def test_timings_are_in_the_json_only_with_a_report(self):
        command = MPIEXEC, "-n", 2, WEFT, "doctor", "--json"
        self.assertNotIn("timings", json.loads(self.output(*command, env=OVER_LOOPBACK)))
        timings = json.loads(self.output(*command, "--report", "report.txt", env=OVER_LOOPBACK))["timings"]
        self.assertEqual([(each["path"], each["bytes"]) for each in timings],
                         [("within a host", 1 << bits) for bits in (3, 10, 16, 20, 24)])

    def test_a_job_that_cannot_run_still_gets_its_report(self):
        result = self.run_command(MPIEXEC, "-hosts", "a,b", WEFT, "doctor", "--report", "report.txt",
                                  env=ON_MOCK_HOSTS | {"WEFT_LIBFABRIC": "/nowhere/libfabric.so.1"})
        self.assertEqual(result.returncode, 1)
        self.assertRegex((self.folder / "report.txt").read_text(), "(?s)no libfabric.*A job cannot run here")

    def test_mistakes(self):
        self.assert_one_message(self.run_command(WEFT, "doctor", "--report", "--json"), 2, "name of a file")
        for path in ("no/report.txt", "/dev/full"):
            self.assert_one_message(self.run_command(WEFT, "doctor", "--report", path, env=OVER_LOOPBACK), 1, path)
        self.assert_one_message(self.run_command(WEFT, "doctor", "--jsn"), 2, "--json")
