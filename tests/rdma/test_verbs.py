"""Weft's own test programs on libfabric's verbs provider, with no shared memory between the ranks."""

from pathlib import Path

from suites import SUITES
from support import ToolTest

JOB_SECONDS = 1200


def packets_sent() -> int:
    return int(Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text())


class Verbs(ToolTest):
    rank_counts: tuple[int, ...] = (2, 3)
    is_short = False

    def passes(self, name: str) -> None:
        """Weft must choose verbs by itself. The card's count shows that the messages did not go another way."""
        for ranks in self.rank_counts:
            with self.subTest(ranks=ranks):
                before = packets_sent()
                result = self.run_command(*SUITES[name].command(ranks, self.is_short), timeout=JOB_SECONDS)
                self.assertEqual(result.returncode, 0, result.stderr[-4000:])
                self.assertNotIn("weft: ", result.stderr)
                self.assertGreater(packets_sent() - before, 200)

    def test_messages(self) -> None:
        self.passes("messages")

    def test_requests(self) -> None:
        self.passes("requests")

    def test_datatypes(self) -> None:
        self.passes("datatypes")

    def test_collectives(self) -> None:
        self.passes("collectives")

    def test_windows(self) -> None:
        self.passes("windows")

    def test_threads(self) -> None:
        self.passes("threads")

    def test_upcxx(self) -> None:
        self.passes("upcxx")
