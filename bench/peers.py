"""Builds and runs a benchmark with any of the MPIs. All traffic stays on loopback."""
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

CROWD = 4 * len(os.sched_getaffinity(0))
COMMON = {"MPICH_CC": "gcc", "OMPI_CC": "gcc", "FI_TCP_IFACE": "lo"}


def tuning(name: str, ranks: int, tcp: bool) -> tuple[list[str], dict[str, str]]:
    """The launcher flags and environment that an informed user of this MPI would set."""
    crowded = ranks > len(os.sched_getaffinity(0))
    bind = ranks > 1 and not crowded
    if name.startswith("weft"):
        return [], {"WEFT_SHM": "off", "FI_PROVIDER": "tcp"} if tcp else {}
    if name.startswith("openmpi"):
        flags = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "core" if bind else "none"]
        return flags, {
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp" if tcp else "self,sm",
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }
    env = {"FI_PROVIDER": "tcp", "UCX_TLS": "tcp,self" if tcp else "sm,self", "UCX_NET_DEVICES": "lo"}
    if tcp:
        env |= {"MPIR_CVAR_NOLOCAL": "1", "MVP_NOLOCAL": "1"}
    if name.endswith(("-ofi", "-ucx")):
        env["MPIR_CVAR_CH4_NETMOD"] = name[-3:]
    if not bind:
        env["MVP_ENABLE_AFFINITY"] = "0"
    if crowded:
        env["MPIR_CVAR_CH4_PROGRESS_THROTTLE"] = "1"
        env["MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT"] = "10"
    return ["-localhost", "127.0.0.1", *(["-bind-to", "core"] if bind else [])], env


@dataclass(frozen=True)
class Installation:
    name: str
    prefix: Path

    def can_run(self, ranks: int, tcp: bool) -> bool:
        """MVAPICH does not start over TCP. And it never yields, so when crowded each message takes a time slice."""
        return not self.name.startswith("mvapich") or (ranks <= len(os.sched_getaffinity(0)) and not tcp)

    def build(self, source: str, folder: Path, optimisation: str = "-O2") -> Path:
        program = folder / f"{Path(source).stem}-{self.name}"
        flags = [optimisation, "-pthread", f"-Wl,-rpath,{self.prefix}/lib", "-o", str(program)]
        subprocess.run([str(self.prefix / "bin/mpicc"), str(Path(__file__).with_name(source)), *flags],
                       env=os.environ | COMMON, check=True)
        return program

    def start(self, command: Sequence[str | Path], ranks: int, folder: Path, tcp: bool, limit: float = 3600,
              output: int | None = None) -> subprocess.Popen[str]:
        flags, env = tuning(self.name, ranks, tcp)
        launcher = ["timeout", "-k", "2", str(limit), str(self.prefix / "bin/mpiexec"), *flags, "-n", str(ranks)]
        return subprocess.Popen([*launcher, *command], env=os.environ | COMMON | env, text=True, cwd=folder,
                                stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def run(self, command: Sequence[str | Path], ranks: int, limit: float, folder: Path,
            tcp: bool = False) -> str | None:
        """What the command prints, or None if it fails or takes more than `limit` seconds."""
        job = self.start(command, ranks, folder, tcp, limit, subprocess.PIPE)
        output, errors = job.communicate()
        if job.returncode:
            print(f"{self.name} {command[-1]}: exit {job.returncode} {errors.strip()[:160]}", file=sys.stderr)
        return None if job.returncode else output


def installation(argument: str) -> Installation:
    """Of NAME=PREFIX. Over TCP, Weft gets the libfabric of the first MPICH."""
    name, path = argument.split("=", 1)
    prefix = Path(path).resolve()
    if name.startswith("mpich"):
        os.environ.setdefault("WEFT_LIBFABRIC", str(prefix / "lib/libfabric.so.1"))
    return Installation(name, prefix)


def times_in(output: str) -> dict[str, float]:
    """Of the lines "case<TAB>time"."""
    return {case: float(time) for case, time in (line.split("\t") for line in output.splitlines() if "\t" in line)}
