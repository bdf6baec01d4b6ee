"""The choice of a card, the provider's cache and the limit on locked memory, on real verbs."""

import subprocess
import sys
from pathlib import Path

from support import MPIEXEC, SOURCE, TREE, WEFT, Result, ToolTest, Word

sys.path.append(str(SOURCE / "tests/network"))
from fabrics import SCENES, TRAFFIC, WITHOUT_SHM, first_user, locking  # noqa: E402

JOB_SECONDS = 600
MEMHOOKS = {"FI_MR_CACHE_MONITOR": "memhooks"}


def packets_sent() -> int:
    return sum(int(path.read_text()) for path in Path("/sys/class/infiniband").glob("*/ports/1/hw_counters/sent_pkts"))


class OnVerbs(ToolTest):
    def run_job(self, *command: Word, **variables: str) -> Result:
        unset = () if "FI_UNIVERSE_SIZE" in variables else ("env", "-u", "FI_UNIVERSE_SIZE")
        return self.run_command(*unset, *command, env=WITHOUT_SHM | variables, timeout=JOB_SECONDS)

    def passes(self, *command: Word, ranks: int = 2, **variables: str) -> None:
        """Without a word, and through the card."""
        before = packets_sent()
        result = self.run_job(MPIEXEC, "-n", ranks, *command, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertGreater(packets_sent() - before, 20)


class Cache(OnVerbs):
    def test_remapped_buffers_with_memhooks(self) -> None:
        self.passes(TRAFFIC, "brief_remap", "same_environment", **MEMHOOKS)

    def test_no_hooks_are_installed(self) -> None:
        self.passes(SCENES, "packets", **MEMHOOKS)

    def test_after_something_else_has_started_libfabric(self) -> None:
        # It has read the variables by then, and the default of this one is too much for Soft-RoCE.
        for how in ("lists", "opens"):
            with self.subTest(how):
                self.passes(*first_user(how), TRAFFIC, "brief_remap", FI_UNIVERSE_SIZE="32", **MEMHOOKS)

    def test_a_confined_cache_keeps_only_allowed_memory(self) -> None:
        self.assertEqual(self.output(TREE / "tests/bin/selection_driver", "confine", env=MEMHOOKS, timeout=JOB_SECONDS),
                         "before: not kept\nbeyond: not kept\nallowed: kept\nforbidden: not kept\n")


class LockedMemory(OnVerbs):
    def test_8_and_64_mebibytes(self) -> None:
        for limit in (8192, 65536):
            with self.subTest(limit):
                self.passes(*locking(limit), TRAFFIC, "ring", "brief_remap", ranks=3)

    def test_64_kibibytes(self) -> None:
        result = self.run_job(MPIEXEC, "-n", 2, *locking(64), TRAFFIC, "ring")
        self.assert_one_message(result, 0, "slow provider", "limited to 64 KiB (ulimit -l)")

    def test_the_doctor(self) -> None:
        report = self.run_job(*locking(8192), WEFT, "doctor").stdout
        self.assertRegex(report, "locked memory is limited to 8192 KiB(.|\n)*messages pass through .* on rxe0")


class TwoCards(OnVerbs):
    def add_card(self, address: str) -> None:
        """Its interface leads nowhere."""
        for command in ("ip link add roce1 mtu 9000 type dummy", f"ip address add {address} dev roce1",
                        "ip link set roce1 up", "rdma link add rxe1 type rxe netdev roce1"):
            subprocess.run(command.split(), check=True)
        for command in ("ip link delete roce1", "rdma link delete rxe1"):
            self.addCleanup(subprocess.run, command.split(), check=True)

    def test_on_two_subnets(self) -> None:
        self.add_card("198.51.100.1/24")
        self.passes(TRAFFIC, "ring")
        result = self.run_job(WEFT, "doctor")
        self.assertRegex(result.stdout, r"rxe\d .* is on another network than .* rxe\d")
        self.assertEqual(result.returncode, 0, result.stdout)

    def test_on_one_subnet_but_not_connected(self) -> None:
        self.add_card("192.0.2.2/24")
        result = self.run_job(WEFT, "doctor")
        self.assertRegex(result.stdout, "fatal +cards: a message .*rxe1.* fails")
        self.assertEqual(result.returncode, 1)
