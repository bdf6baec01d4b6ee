"""A card is used within the limit on locked memory, and ofi_rxm's queues fit the job."""

import resource
import unittest

from fabrics import TRAFFIC, VERBS, WITHOUT_SHM, FabricTest, locking, shim
from support import MPIEXEC, TREE, WEFT

MiB = 1 << 20
HARD_LIMIT = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]


@unittest.skipIf(0 <= HARD_LIMIT < 8 * MiB, "locked memory cannot be raised to 8 MiB")
class Limits(FabricTest):
    def setUp(self) -> None:
        super().setUp()
        self.install_cards(1)
        self.env = WITHOUT_SHM | shim(VERBS, SHIM_COUNTS_PINS="1")

    def test_verbs_serves_messages_larger_than_the_limit(self) -> None:
        for limit in (5120, 8192):
            for rank in self.counts(*locking(limit), TRAFFIC, "sizes", "crowd", "brief_remap", env=self.env):
                self.assertGreater(rank["most_pinned"], MiB)

    def test_hosts_with_different_limits_agree_on_buffers(self) -> None:
        limit = "$([ $MOCK_HOST = first ] && echo 8192 || echo 5120)"
        cards = self.lines(MPIEXEC, "-hosts", "first,second", *locking(limit), TRAFFIC, "ring",
                           env=self.env | {"SHIM_VERBOSE": "1"})
        self.assertEqual(cards, [f"{VERBS}_0"] * 2)

    def test_too_low_a_limit_is_named(self) -> None:
        command = (MPIEXEC, "-n", 2, *locking(64), TRAFFIC, "ring")
        for provider in (VERBS, "efa"):
            result = self.run_command(*command, env=self.env | {"SHIM_CARDS": provider})
            self.assert_one_message(result, 0, "slow provider tcp", "limited to 64 KiB (ulimit -l)")
        result = self.run_command(*command, env=self.env | {"FI_PROVIDER": "verbs"})
        self.assert_one_message(result, 1, "FI_PROVIDER=verbs", "limited to 64 KiB (ulimit -l)")

    def test_a_limit_that_the_driver_does_not_count_is_no_obstacle(self) -> None:
        for rank in self.counts(*locking(64), TRAFFIC, "ring", env=shim("cxi")):
            self.assertGreater(rank["pinnings"], 1)

    def test_the_doctor_says_what_follows(self) -> None:
        self.assertRegex(self.output(*locking(8192), WEFT, "doctor", env=self.env),
                         r"problem +cards: locked memory is limited to 8192 KiB .* leaves a rank 4\d\d\d KiB")
        self.assertRegex(self.output(*locking(64), WEFT, "doctor", env=self.env),
                         r"fast network cannot be used: .* 64 KiB .*\n +-> Run `ulimit -l unlimited`")


class Queues(FabricTest):
    def sizes(self, *job: int) -> dict[str, int]:
        pairs = (line.split("=", 1) for line in self.lines(TREE / "tests/bin/selection_driver", "variables", *job))
        return {name.removeprefix("FI_OFI_RXM_"): int(value) for name, value in pairs
                if name.startswith(("FI_OFI_RXM_", "FI_UNIVERSE_SIZE"))}

    def test_the_completion_queue_has_room_for_every_peer_and_fits_the_card(self) -> None:
        for ranks, longest in ((2, 2**15 - 1), (100, 2**15 - 1), (1025, 2**22 - 1), (16384, 2**22 - 1)):
            sizes = self.sizes(ranks, 1 << 60)
            self.assertGreaterEqual(sizes["FI_UNIVERSE_SIZE"], ranks)
            self.assertLessEqual(sizes["FI_UNIVERSE_SIZE"] * (sizes["MSG_TX_SIZE"] + sizes["MSG_RX_SIZE"]), longest)
        self.assertEqual(self.sizes(320_000, 1 << 60), sizes)

    def test_buffers_shrink_only_for_verbs_under_a_limit(self) -> None:
        self.assertEqual([self.sizes(2, limit * MiB).get("BUFFER_SIZE") for limit in (8, 64, 256, 4096)],
                         [1024, 8192, 16384, None])
        self.assertNotIn("BUFFER_SIZE", self.sizes(2))
