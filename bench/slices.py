"""Times several MPIs in short alternating slices, so that each ratio compares times from the same moment.

All the jobs run at once, and all but one are blocked on a socket. Each rank first sends the names of its cases, between
tabs. Then it answers each line "CASE ROUNDS" with the seconds of a round and of the whole slice. The first
line has no rounds, and comes to all jobs at once: it is their time to set up.
"""
import socket
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Sequence

from peers import Installation

LOST_BELOW, HIGHEST_COUNTED = 0.95, 4


class Job:
    def __init__(self, stack: ExitStack, mpi: Installation, command: Sequence[str | Path], ranks: int, folder: Path,
                 tcp: bool) -> None:
        self.name = mpi.name
        path = folder / f"{mpi.name}.socket"
        with socket.create_server(str(path), family=socket.AF_UNIX, backlog=ranks) as server:
            server.settimeout(120)
            stack.enter_context(mpi.start([*command, path], ranks, folder, tcp))
            connections = [stack.enter_context(server.accept()[0]) for _ in range(ranks)]
        path.unlink()
        self.streams = [stack.enter_context(connection.makefile("rw")) for connection in connections]
        self.cases = self.answer().split("\t")

    def answer(self) -> str:
        lines = [stream.readline() for stream in self.streams]
        if not all(lines):
            sys.exit(f"{self.name} failed")
        return lines[0].rstrip("\n")

    def ask(self, case: int, rounds: int) -> None:
        for stream in self.streams:
            print(case, rounds, file=stream, flush=True)

    def run(self, case: int, rounds: int) -> tuple[float, float]:
        self.ask(case, rounds)
        each, whole = map(float, self.answer().split())
        return each, whole

    def rounds_for(self, case: int, seconds: float) -> int:
        self.run(case, 1)
        rounds = 1
        while (whole := self.run(case, rounds)[1]) < seconds / 4:
            rounds *= 4
        return max(1, round(rounds * seconds / whole))


@dataclass(frozen=True)
class Result:
    case: str
    medians: list[float]
    ratios: list[float]  # in order: for each turn, the fastest peer's time over the first installation's

    def interval(self) -> tuple[float, float]:
        """It holds the true median with a chance of 96% for 9 turns, and of more for more."""
        skipped = len(self.ratios) // 4 - 1 if len(self.ratios) >= 9 else 0
        return self.ratios[skipped], self.ratios[-1 - skipped]


def measure(jobs: list[Job], case: int, turns: int, seconds: float) -> Result:
    rounds = [job.rounds_for(case, seconds) for job in jobs]
    times: list[list[float]] = [[] for _ in jobs]
    for turn in range(turns):
        for place in range(len(jobs)):
            index = (place + turn) % len(jobs)
            times[index].append(jobs[index].run(case, rounds[index])[0])
    fastest = min(times[1:], key=median)
    return Result(jobs[0].cases[case], [median(series) for series in times],
                  sorted(theirs / ours for ours, theirs in zip(times[0], fastest)))


def compare(title: str, commands: dict[Installation, list[str | Path]], ranks: int, tcp: bool, folder: Path,
            words: Sequence[str], turns: int, seconds: float) -> None:
    """Prints a table of the cases whose names have one of `words`, or of all."""
    with ExitStack() as stack:
        jobs = [Job(stack, mpi, command, ranks, folder, tcp)
                for mpi, command in commands.items() if mpi.can_run(ranks, tcp)]
        for job in jobs:
            job.ask(0, 0)
        for job in jobs:
            job.answer()
        print(f"\n| {title}, microseconds | " + " | ".join(job.name for job in jobs) + " | ratio | interval |")
        print("|---" * (len(jobs) + 3) + "|")
        results = []
        for case, name in enumerate(jobs[0].cases):
            if words and not any(word in name for word in words):
                continue
            results.append(result := measure(jobs, case, turns, seconds))
            cells = [f"{time * 1e6:.0f}" if time >= 1e-4 else f"{time * 1e6:.3g}" for time in result.medians]
            low, high = result.interval()
            print(f"| {name} | " + " | ".join(cells) + f" | {median(result.ratios):.2f} | {low:.2f} to {high:.2f}"
                  + (" LOST |" if high < LOST_BELOW else " |"), flush=True)
    ratios = [min(median(result.ratios), HIGHEST_COUNTED) for result in results]
    lost = sum(result.interval()[1] < LOST_BELOW for result in results)
    print(f"\n{title}: geometric mean {geometric_mean(ratios):.2f}, median {median(ratios):.2f}, "
          f"{lost} of {len(results)} cases lost")
