"""mpiexec inside each batch system, and under a launch template. Agents reach the launcher over loopback."""

import os
import socket

from mock_hosts import WHERE, MockHosts
from support import MPIEXEC, WEFT, finish, script

LOOPBACK = ["-localhost", "127.0.0.1"]
SLURM = {"SLURM_JOB_NODELIST": "n[08-10],big", "SLURM_TASKS_PER_NODE": "1(x3),2"}

SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do [[ $1 != --nodelist=* ]] || hosts=${1#*=}; shift; done
printf '%s\\n' "$_WEFT_JOB_KEY" "$@" >called.new && mv called.new called
echo "$SLURM_EXTERNAL_LAUNCHER ${SLURM_GPUS-} ${SLURM_CPUS_PER_TASK_HET_GROUP_0-}" >step
until [ ! -e hold ]; do sleep 0.01; done
for host in ${hosts//,/ }; do
  [ "$host" != down ] || { echo "srun: error: node down is not responding" >&2; exit 1; }
  SLURMD_NODENAME=$host MOCK_HOST=$host GPU=of-$host "$@" &
done
wait
"""

FLUX = """#!/bin/bash
case $1 in
  getattr) echo 'f[0-2]' ;;
  R) echo 'rank0/core[0-1],gpu0 rank2/core3' ;;
  exec) brokers=${3#--rank=}; for b in ${brokers//,/ }; do _WEFT_AGENT_HOST=f$b MOCK_HOST=f$b "${@:4}" & done; wait ;;
esac
"""

# It passes on no variables, no input and no output.
PBS_TMRSH = '#!/bin/bash\nexec env -i MOCK_HOST="$1" "${@:2}" <&- >/dev/null 2>&1\n'
BLAUNCH_OR_QRSH = """#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec env -i MOCK_HOST="$1" "${@:2}" <&- >/dev/null 2>&1
"""


class Allocations(MockHosts):
    def setUp(self) -> None:
        super().setUp()
        self.write("mock/srun", SRUN, 0o755)

    def test_slurm(self) -> None:
        self.assertEqual(self.placement(*LOOPBACK, env=SLURM | {"WEFT_FAN_OUT": "2"}), "n08 n09 n10 big big")
        self.assertEqual(self.placement(*LOOPBACK, "-hosts", "BIG,n09", "-n", 3, env=SLURM), "big n09 big")
        self.assertEqual(self.logins(), [])

    def test_first_component_of_a_heterogeneous_job(self) -> None:
        env = {f"{name}_HET_GROUP_0": value for name, value in SLURM.items()}
        self.assertEqual(self.placement(*LOOPBACK, env=env), "n08 n09 n10 big big")

    def test_the_step_asks_for_all_of_each_host(self) -> None:
        env = SLURM | {"SLURM_GPUS": "16", "SLURM_CPUS_PER_TASK_HET_GROUP_0": "2"}
        rank = script('echo "${SLURM_EXTERNAL_LAUNCHER-unset}"')
        self.assertEqual(self.lines(MPIEXEC, *LOOPBACK, "-n", 1, *rank, env=env), ["unset"])
        self.assertEqual((self.folder / "step").read_text().split(), ["1"])

    def test_slurms_variables_for_a_host_win(self) -> None:
        rank = script('echo "$GPU ${_WEFT_JOB_KEY-no key}"')
        self.assertEqual(self.lines(MPIEXEC, *LOOPBACK, "-n", 2, *rank, env=SLURM | {"GPU": "first"}),
                         ["of-n08 no key", "of-n09 no key"])

    def test_remote_shell_where_asked_for_or_needed(self) -> None:
        self.assertEqual(self.placement("-launcher", "ssh", "-n", 1, env=SLURM), "n08")
        self.assertEqual(self.placement("-host", "outside", env=SLURM), "outside")
        self.assertEqual(self.logins(), ["launcher n08", "launcher outside"])

    def test_job_that_a_rank_starts_stays_on_its_host(self) -> None:
        self.assertEqual(self.lines(MPIEXEC, *LOOPBACK, "-n", 1, MPIEXEC, "-n", 2, *WHERE, env=SLURM),
                         ["0 n08", "1 n08"])

    def test_failures(self) -> None:
        for hosts, fragment in (("down", 'on down: srun exited with status 1 and said "srun: error: node down'),
                                ("n[3-1]", "not a list of hosts")):
            result = self.run_command(MPIEXEC, *LOOPBACK, "true", env={"SLURM_JOB_NODELIST": hosts})
            self.assert_one_message(result, 1, fragment)

    def test_strangers_neither_delay_nor_join_the_job(self) -> None:
        hold, called = self.write("hold", ""), self.folder / "called"
        job = self.start(MPIEXEC, *LOOPBACK, "-n", 2, *WHERE, env=SLURM)
        self.assert_soon(called.exists, "srun starts")
        key, *agent = called.read_text().splitlines()
        self.assertRegex(key, r"\A[0-9a-f]{32}\Z")
        self.assertNotIn(key, " ".join(agent))
        for stray in (b"", b"x", b"GET / HTTP/1.1\r\n\r\n", os.urandom(5000)):
            stranger = socket.create_connection(("127.0.0.1", int(agent[-1].rpartition(":")[2])))
            self.addCleanup(stranger.close)
            stranger.sendall(stray)
        of_another_job = self.run_command(*agent, env={"_WEFT_JOB_KEY": "0" * 32, "SLURMD_NODENAME": "n08"})
        self.assert_one_message(of_another_job, 1, "cannot reach the launcher")
        hold.unlink()
        result = finish(job)
        self.assertEqual((result.returncode, sorted(result.stdout.splitlines())), (0, ["0 n08", "1 n09"]))

    def test_flux_inside_slurm(self) -> None:
        self.write("mock/flux", FLUX, 0o755)
        self.assertEqual(self.placement(*LOOPBACK, env=SLURM | {"FLUX_URI": "local:///mock"}), "f0 f0 f2")

    def test_pbs(self) -> None:
        pbs = {"PBS_NODEFILE": str(self.write("nodes", "ant\nant\nbee\n")), "HOME": str(self.folder)}
        self.assertEqual(self.placement(env=pbs), "ant ant bee")
        self.write("mock/pbs_tmrsh", PBS_TMRSH, 0o755)
        self.assertEqual(self.placement(*LOOPBACK, env=pbs | {"PBS_ENVIRONMENT": "PBS_BATCH"}), "ant ant bee")
        self.assertEqual(self.logins(), ["launcher ant", "launcher bee"])
        self.assertEqual(list(self.folder.glob(".weft*")), [])

    def test_lsf_and_grid_engine(self) -> None:
        grid = self.write("pe", "ant 1 long.q@ant UNDEFINED\nbee 1 all.q@bee 0,0:0,1\nant 1 all.q@ant <NULL>\n")
        for env, starter in (({"LSB_MCPU_HOSTS": "ant 2 bee 1 "}, "blaunch"), ({"PE_HOSTFILE": str(grid)}, "qrsh")):
            self.assertEqual(self.placement("-launcher", "ssh", env=env), "ant ant bee")
            self.write(f"mock/{starter}", BLAUNCH_OR_QRSH, 0o755)
            self.assertEqual(self.placement(*LOOPBACK, env=env | {"HOME": str(self.folder)}), "ant ant bee")
        self.assertEqual(self.logins(), ["launcher ant"] * 2 + ["launcher bee"] * 2)
        for env, fragment in (({"LSB_MCPU_HOSTS": "ant x"}, "LSB_MCPU_HOSTS"),
                              ({"PE_HOSTFILE": str(self.write("pe", "ant 1\nbee\n"))}, "line 2")):
            self.assert_one_message(self.run_command(MPIEXEC, "true", env=env), 2, fragment)

    def test_choice_of_batch_system(self) -> None:
        env = SLURM | {"COBALT_NODEFILE": str(self.write("nodes", "ant\n"))}
        self.assertEqual(self.placement("-rmk", "cobalt", env=env), "ant")
        self.assertEqual(self.placement("-rmk", "user", "-n", 1, env=env), "")


class Templates(MockHosts):
    def test_fields(self) -> None:
        template = "printf '<%%s>' -n %N --nodes=%M %H 'a b' %C"
        expected = f"<-n><3><--nodes=2><ant,bee><a b><{WEFT}><exec><./program><it's %N>"
        job = ["-hosts", "ant:2,bee", "./program", "it's %N"]
        self.assertEqual(self.output(MPIEXEC, "--launch-template", template, *job), expected)
        self.assertEqual(self.output(MPIEXEC, *job, env={"WEFT_LAUNCH_TEMPLATE": template}), expected)

    def test_variables_folder_and_status(self) -> None:
        result = self.run_command(MPIEXEC, "-n", 2, "-x", "A=1", "-wdir", "mock", *script("echo $A *; exit 5"),
                                  env={"WEFT_LAUNCH_TEMPLATE": f"'{MPIEXEC}' -n %N %C"})
        self.assertEqual((result.returncode, result.stdout), (5, "1 ssh\n" * 2))

    def test_mistakes(self) -> None:
        for template, fragment in (("srun -n %N", "the word %C"), ("srun %X %C", '"%X"'), ("srun '%C", "quote")):
            self.assert_one_message(self.run_command(MPIEXEC, "--launch-template", template, "true"), 2, fragment)
