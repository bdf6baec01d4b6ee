"""Which library, provider and card a job uses, and what it says when it cannot have the best."""

from fabrics import TRAFFIC, WITHOUT_SHM, FabricTest, shim
from support import MPIEXEC, Result


class Providers(FabricTest):
    def assert_used(self, result: Result, *cards: str) -> None:
        self.assertEqual((result.returncode, result.stderr, sorted(result.stdout.split())), (0, "", list(cards)))

    def test_the_best_that_every_host_has(self) -> None:
        self.assert_used(self.ring_of_hosts("efa,verbs;ofi_rxm,cxi", "verbs;ofi_rxm,psm2,efa"),
                         "verbs;ofi_rxm_0", "verbs;ofi_rxm_1")

    def test_fi_provider_overrules_the_ranking(self) -> None:
        self.assert_used(self.ring_of_hosts("cxi,efa", "cxi,efa", FI_PROVIDER="efa"), "efa_0", "efa_0")

    def test_stopgaps_do_not_outrank_a_native_provider(self) -> None:
        cards = "psm3:over_tcp,verbs;ofi_rxd,efa"
        self.assert_used(self.ring_of_hosts(cards, cards), "efa_2", "efa_2")

    def test_a_card_that_will_not_open_gives_one_notice(self) -> None:
        result = self.ring_of_hosts("cxi:refusing", "cxi:refusing")
        self.assert_one_message(result, 0, "slow provider tcp", "cxi: libfabric cannot open the network card")
        self.assertEqual(result.stdout, "")

    def test_a_card_that_one_host_lacks_gives_one_notice(self) -> None:
        self.assert_one_message(self.ring_of_hosts("", "cxi"), 0, "slow provider tcp", "only some nodes", "have cxi")

    def test_nothing_in_common_ends_the_job(self) -> None:
        result = self.ring_of_hosts("cxi", "efa", FI_PROVIDER="cxi")
        self.assert_one_message(result, 1, "no usable provider within FI_PROVIDER=cxi", "lacks cxi")

    def test_ranks_share_out_the_cards_that_reach_each_other(self) -> None:
        cards = ",".join(f"verbs;ofi_rxm:{trait}" for trait in ("ethernet", "", "other_subnet", ""))
        self.assertEqual(self.traffic("ring", ranks=3, env=WITHOUT_SHM | shim(cards, SHIM_VERBOSE="1")),
                         ["verbs;ofi_rxm_1", "verbs;ofi_rxm_1", "verbs;ofi_rxm_3"])


class Libraries(FabricTest):
    def ring(self, **variables: str) -> Result:
        return self.run_command(MPIEXEC, "-n", 2, TRAFFIC, "ring", env=WITHOUT_SHM | variables)

    def test_a_missing_file(self) -> None:
        self.assert_one_message(self.ring(WEFT_LIBFABRIC="/no/such.so"), 1, "WEFT_LIBFABRIC", "/no/such.so")

    def test_another_library(self) -> None:
        self.assert_one_message(self.ring(WEFT_LIBFABRIC="libm.so.6"), 1, "libm.so.6", "not the right library")

    def test_a_provider_that_the_real_library_lacks(self) -> None:
        self.assert_one_message(self.ring(FI_PROVIDER="pigeon"), 1, "no usable provider within FI_PROVIDER=pigeon")

    def test_a_job_on_one_host_loads_none(self) -> None:
        self.traffic("ring", "no_libfabric", env={"WEFT_LIBFABRIC": "/no/such.so"})
