"""Which library, provider and card a job uses, and what it says when it cannot have the best."""

import os

from fabrics import TRAFFIC, VERBS, WITHOUT_SHM, FabricTest, shim
from support import MPIEXEC, TREE, WEFT, Result, script


def verbs(*traits: str) -> str:
    return ",".join(f"{VERBS}:{each}" for each in traits)


class Providers(FabricTest):
    def assert_used(self, result: Result, *cards: str) -> None:
        self.assertEqual((result.returncode, result.stderr, sorted(result.stdout.split())), (0, "", list(cards)))

    def test_the_best_that_every_host_has(self) -> None:
        self.assert_used(self.ring_of_hosts("efa,verbs;ofi_rxm,cxi", "verbs;ofi_rxm,psm2,efa"),
                         "verbs;ofi_rxm_0", "verbs;ofi_rxm_1")

    def test_fi_provider_overrules_the_ranking(self) -> None:
        self.assert_used(self.ring_of_hosts("cxi,efa", "cxi,efa", FI_PROVIDER="efa"), "efa_1", "efa_1")

    def test_stopgaps_do_not_outrank_a_native_provider(self) -> None:
        cards = "psm3:over_tcp,verbs;ofi_rxd,efa"
        self.assert_used(self.ring_of_hosts(cards, cards), "efa_2", "efa_2")

    def test_a_card_that_will_not_open_gives_one_notice(self) -> None:
        result = self.ring_of_hosts("cxi:refusing", "cxi:refusing")
        self.assert_one_message(result, 0, "slow provider tcp", "cxi on cxi_0: libfabric cannot open the network card")
        self.assertEqual(result.stdout, "")

    def test_a_card_that_one_host_lacks_gives_one_notice(self) -> None:
        self.assert_one_message(self.ring_of_hosts("", "cxi"), 0, "slow provider tcp", "only some nodes", "have cxi")

    def test_nothing_in_common_ends_the_job(self) -> None:
        result = self.ring_of_hosts("cxi", "efa", FI_PROVIDER="cxi")
        self.assert_one_message(result, 1, "no usable provider within FI_PROVIDER=cxi", "lacks cxi")

    def test_psm3_comes_first_only_with_rdma(self) -> None:
        for other in (VERBS, "efa"):
            self.assert_used(self.ring_of_hosts(f"psm3,{other}", f"psm3,{other}"), f"{other}_1", f"{other}_1")
        self.assert_used(self.ring_of_hosts("efa,psm3", "efa,psm3", PSM3_RDMA="2"), "psm3_1", "psm3_1")

    def test_efa_cards_that_each_name_their_own_fabric(self) -> None:
        self.assert_used(self.ring_of_hosts("efa:gid=1", "efa:gid=2"), "efa_0", "efa_0")

    def test_efa_with_rdma_on_only_one_host(self) -> None:
        self.assert_used(self.ring_of_hosts("efa", "efa:no_rdma"), "efa_0", "efa_0")

    def test_hosts_take_the_subnet_that_they_share(self) -> None:
        first, second = verbs("ip=192.0.2.1", "ip=198.51.100.1"), verbs("ip=198.51.100.2", "ip=203.0.113.2")
        self.assert_used(self.ring_of_hosts(first, second), f"{VERBS}_0", f"{VERBS}_1")

    def test_hosts_that_share_no_subnet_count_on_a_router(self) -> None:
        result = self.ring_of_hosts(verbs("routed:ip=192.0.2.1"), verbs("routed:ip=198.51.100.2"))
        self.assert_used(result, f"{VERBS}_0", f"{VERBS}_0")

    def test_hosts_on_different_kinds_of_network_give_one_notice(self) -> None:
        self.assert_one_message(self.ring_of_hosts(VERBS, verbs("ethernet")), 0, "slow provider tcp", "another network")


class Cards(FabricTest):
    def taken(self, cards: str, ranks: int, *before: str) -> list[int]:
        env = WITHOUT_SHM | shim(cards, SHIM_VERBOSE="1")
        return [int(name[-1]) for name in self.lines(MPIEXEC, "-n", ranks, *before, TRAFFIC, "ring", env=env)]

    def test_only_cards_that_reach_each_other(self) -> None:
        cards = verbs("ethernet:speed=25", "ip=198.51.100.1", "ip=192.0.2.1", "ip=192.0.2.2")
        self.assertEqual(self.taken(cards, 3), [2, 2, 3])

    def test_no_card_that_is_slow_or_down_or_refuses(self) -> None:
        self.assertEqual(self.taken(verbs("speed=100", "", "down", "refusing:speed=400", ""), 4), [1, 1, 4, 4])

    def test_ranks_are_dealt_evenly_among_the_cards_near_them(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(cpus) < 2:
            self.skipTest("there is only one CPU")
        self.install_cards(4)
        for node, cpu in enumerate(cpus):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/node{cpu}/cpulist", f"{cpu}\n")
            self.write(f"sys/bus/pci/devices/0000:0{node}:00.0/numa_node", f"{cpu}\n")
        # Neighbouring ranks are on different memory nodes, so their numbers alone would leave half the cards idle.
        cards = "cxi:bus=0,cxi:bus=0,cxi:bus=1,cxi:bus=1"
        alternate = script(f'cpus=({cpus[0]} {cpus[1]}); exec taskset -c ${{cpus[PMI_RANK % 2]}} "$0" "$@"')
        self.assertEqual(self.taken(cards, 4, *alternate), [0, 1, 2, 3])
        self.assertEqual(self.taken(cards, 3, "taskset", "-c", str(cpus[1])), [2, 2, 3])

    def test_ranks_take_the_card_behind_their_gpus_bridge(self) -> None:
        self.install_cards(2)
        (self.folder / "sys/bus/pci/devices").mkdir(parents=True)
        for bridge, bus, vendor in ((1, 1, "0x17db"), (1, 6, "0x1002"), (2, 2, "0x17db"), (2, 5, "0x1002")):
            device = f"sys/devices/pci0000:00/0000:00:0{bridge}.0/0000:0{bus}:00.0"
            self.write(f"{device}/class", "0x038000\n")
            (self.folder / f"sys/bus/pci/devices/0000:0{bus}:00.0").symlink_to(
                self.write(f"{device}/vendor", vendor).parent)
        for gpu, cards in (("$((PMI_RANK > 0))", [0, 0, 1]), ("$((PMI_RANK == 0))", [0, 1, 1]), ("0", [0, 0, 1])):
            wrapper = script(f'ROCR_VISIBLE_DEVICES={gpu} "$0" "$@"')
            self.assertEqual(self.taken("cxi:bus=1,cxi:bus=2", 3, *wrapper), cards)


class Doctor(FabricTest):
    def examine(self, cards: str, status: int, *before: str, **variables: str) -> str:
        env = WITHOUT_SHM | shim(cards, WEFT_HOST_TIMEOUT="1" if status else "10", **variables)
        result = self.run_command(*before, WEFT, "doctor", env=env)
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout

    def test_the_way_of_each_gpus_bytes(self) -> None:
        double = str(TREE / "tests/mpi/gpu/doubles/cuda/libcuda.so.1")
        for cards, words in (("cxi", "reads and writes GPU 1 itself"), ("efa:no_hmem", "does not offer FI_HMEM"),
                             (f"{VERBS}:refusing_gpus", "refuses its memory"), ("psm2", "no RDMA in hardware")):
            self.assertIn(words, self.examine(cards, 0, LD_PRELOAD=double))

    def test_every_provider_passes_its_messages(self) -> None:
        for provider in ("cxi", "gni", "opx", "psm2", "psm3", VERBS, "efa"):
            self.assertRegex(self.examine(f"{provider},{provider}", 0), "ok +cards: messages pass .*_0, .*_1")

    def test_cards_on_two_subnets(self) -> None:
        report = self.examine(verbs("ip=192.0.2.1", "ip=198.51.100.1"), 0)
        self.assertRegex(report, r"note +cards: .*_1 \(198.51.100.1\) is on another network than .*_0 \(192.0.2.1\)")

    def test_a_card_that_carries_nothing(self) -> None:
        self.assertRegex(self.examine(verbs("", "unplugged"), 1), "fatal +cards: a message through .*_1 fails")

    def test_cards_that_do_not_reach_each_other(self) -> None:
        self.assertRegex(self.examine("cxi,cxi:switch=2", 1), "fatal +cards: a message between .*_0 and .*_1 fails")

    def test_a_card_that_refuses(self) -> None:
        self.assertRegex(self.examine("cxi:refusing,cxi", 0), "problem +cards: ranks leave out cxi on cxi_0")

    def test_a_provider_that_crashes(self) -> None:
        report = self.examine("opx", 1, *script('ulimit -c 0; exec "$0" "$@"'), FI_OPX_UUID="not one")
        self.assertRegex(report, "fatal +network: libfabric crashed")

    def test_a_job_on_cards(self) -> None:
        self.assertIn("1 of 1 tested link", self.examine("psm2", 0, str(MPIEXEC), "-hosts", "first,second"))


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
