"""What the tests of the tools share. TEST_TREE names the build folder."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Optional, Union

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
TREE = Path(os.environ["TEST_TREE"]).resolve()
MPIEXEC = TREE / "bin/mpiexec"
WEFT = TREE / "bin/weft"
HOST = os.uname().nodename
HANG_SECONDS = 30
OVER_LOOPBACK = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}

Word = Union[str, int, Path]
Result = subprocess.CompletedProcess[str]

PRELUDE = """
pmi() { echo "cmd=$*" >&"$PMI_FD"; read -r reply <&"$PMI_FD"; }
init() { pmi init pmi_version=1 pmi_subversion=1; }
await() { until [ -e "$1" ]; do sleep 0.01; done; }
"""


def script(body: str) -> list[str]:
    """A rank written in bash, where `pmi` sends a request and leaves the answer in $reply."""
    return ["bash", "-c", PRELUDE + body]


def heed_signals() -> None:
    """Undoes what nohup, or a shell that ran the tests in the background, has done."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


def is_alive(pid: int) -> bool:
    return process_state(pid) not in "ZX"


def process_state(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "X"


def open_files(pid: int) -> list[str]:
    """Without those that the process closes meanwhile."""
    names = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(descriptor))
    return names


class ToolTest(unittest.TestCase):
    """Runs commands in a scratch folder, in an environment free of the user's MPI settings."""

    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()

    def settings(self, env: Optional[dict[str, str]]) -> dict[str, Any]:
        unwanted = ("WEFT_CC", "WEFT_CXX", "WEFT_F", "WEFT_REDIRECT", "WEFT_LAUNCH", "MPICH_", "OMPI_", "I_MPI_",
                    "MPIEXEC_", "SLURM", "FLUX_", "PBS_", "MAKEFLAGS", "PRTE_", "HYDRA_", "PALS_", "MV2_", "MVP_",
                    "LSB_", "PE_HOSTFILE", "COBALT_", "LOADL_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        return {"cwd": self.folder, "env": inherited | (env or {}), "text": True,
                "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def run_command(self, *command: Word, env: Optional[dict[str, str]] = None, **options: Any) -> Result:
        options = self.settings(env) | {"input": "", "timeout": HANG_SECONDS} | options
        return subprocess.run([str(word) for word in command], **options)

    def start(self, *command: Word, env: Optional[dict[str, str]] = None, **options: Any) -> subprocess.Popen[str]:
        process = subprocess.Popen([str(word) for word in command], **self.settings(env) | options,
                                   stdin=subprocess.PIPE, start_new_session=True)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def output(self, *command: Word, **options: Any) -> str:
        """Of a command that must succeed with nothing on standard error."""
        result = self.run_command(*command, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        return result.stdout

    def lines(self, *command: Word, **options: Any) -> list[str]:
        return sorted(self.output(*command, **options).splitlines())

    def write(self, name: str, content: str, mode: int = 0o644) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        path.chmod(mode)
        return path

    def assert_one_message(self, result: Result, status: int, *fragments: str) -> None:
        self.assertRegex(result.stderr, r"\Aweft: [^\n]*\n\Z")
        for fragment in fragments:
            self.assertIn(fragment, result.stderr)
        self.assertEqual(result.returncode, status)

    def assert_soon(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + HANG_SECONDS / 3
        while not condition():
            self.assertLess(time.monotonic(), deadline, what)
            time.sleep(0.01)

    def assert_all_end(self, pids: Iterable[int]) -> None:
        for pid in pids:
            self.assert_soon(lambda: not is_alive(pid), f"process {pid} is still alive")

    def assert_survives(self, pid: int) -> None:
        """Also ends the process, which the test left behind on purpose."""
        alive = is_alive(pid)
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        self.assertTrue(alive)


def read_numbers(process: subprocess.Popen[str], lines: int) -> list[int]:
    return [int(word) for _ in range(lines) for word in process.stdout.readline().split()]


def finish(process: subprocess.Popen[str]) -> Result:
    stdout, stderr = process.communicate(timeout=HANG_SECONDS)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
