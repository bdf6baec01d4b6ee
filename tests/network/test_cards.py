"""What the card does by itself, what it pins, and what a job does when a card falls silent."""

from fabrics import SCENES, TRAFFIC, VERBS, WITHOUT_SHM, FabricTest, shim
from support import MPIEXEC, script


class Pinning(FabricTest):
    """Each scene sends 200 messages each way."""

    def assert_few_pinnings(self, scene: str, env: dict[str, str]) -> None:
        for rank in self.counts(SCENES, scene, env=env):
            self.assertLess(rank["pinnings"], 10)
            self.assertEqual(rank["hooks"], 0)

    def test_packets_pin_nothing_on_cxi(self) -> None:
        for settings in ({}, {"FI_MR_CACHE_MAX_COUNT": "0"}, {"FI_MR_CACHE_MONITOR": "memhooks"}):
            with self.subTest(**settings):
                self.assert_few_pinnings("packets", shim("cxi") | settings)

    def test_memory_from_mpi_is_pinned_once(self) -> None:
        for provider in ("cxi", VERBS, "efa"):
            with self.subTest(provider):
                self.assert_few_pinnings("own_memory", shim(provider))

    def test_memory_from_mpi_is_forgotten_when_it_is_freed(self) -> None:
        for provider in ("cxi", VERBS):
            with self.subTest(provider):
                self.counts(SCENES, "freed_memory", env=shim(provider))


class Offload(FabricTest):
    def test_a_large_message_arrives_while_its_sender_does_not_poll(self) -> None:
        for card in ("cxi", VERBS, "efa:older"):
            with self.subTest(card):
                ranks = self.counts(SCENES, "deaf_sender", env=shim(card, SHIM_MAY_GO_DEAF="1"))
                self.assertGreater(sum(rank["card_accesses"] for rank in ranks), 0)

    def test_efa_without_rdma(self) -> None:
        for env in (shim("efa:no_rdma"), shim("efa:older", SHIM_VERSION="1.17")):
            self.assertEqual([rank["card_accesses"] for rank in self.counts(TRAFFIC, "ring", env=env)], [0, 0])

    def test_a_peer_that_does_not_read_holds_up_no_other(self) -> None:
        for provider in ("cxi", VERBS):
            with self.subTest(provider):
                self.counts(SCENES, "deaf_receiver", env=shim(provider, SHIM_MAY_GO_DEAF="1"), ranks=3)

    def test_no_update_is_lost_between_the_card_and_the_cpu(self) -> None:
        self.counts(SCENES, "counter", env=shim("cxi"), ranks=3)


class Silence(FabricTest):
    def assert_ends(self, provider: str, fault: str, *fragments: str) -> None:
        """Only the second rank has the fault."""
        faulty = script(f'[ $PMI_RANK = 0 ] || export "{fault}"; exec "$0" "$@"')
        env = WITHOUT_SHM | shim(provider, WEFT_HOST_TIMEOUT="1", WEFT_END_DEADLOCKS="off")
        result = self.run_command(MPIEXEC, "-n", 2, *faulty, SCENES, "packets", env=env)
        self.assertEqual(result.returncode, 1, result.stderr)
        for fragment in fragments:
            self.assertIn(fragment, result.stderr)

    def test_a_card_that_is_never_reached(self) -> None:
        for provider in (VERBS, "cxi"):
            with self.subTest(provider):
                self.assert_ends(provider, f"SHIM_CARDS={provider}:unplugged", "rank 0", "rank 1", f"{provider}_0")

    def test_a_link_that_is_cut(self) -> None:
        for provider in (VERBS, "cxi", "psm2"):
            with self.subTest(provider):
                self.assert_ends(provider, "SHIM_CUT_AFTER=20", "rank 0", "rank 1", f"{provider}_0")

    def test_a_receiver_whose_provider_has_no_memory(self) -> None:
        self.assert_ends(VERBS, "SHIM_STARVE_AFTER=20", "rank 1", "memory")
        self.assert_ends(VERBS, 'SHIM_STARVE_AFTER=20" "SHIM_STARVES_LOUDLY=1', "rank 1", "memory")
