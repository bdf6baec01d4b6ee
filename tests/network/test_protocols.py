"""The protocols' rarer paths, through shared memory, over TCP, and on cards that the shim plays."""

import re

from fabrics import OVER_TCP, WITHOUT_SHM, FabricTest, shim
from support import MPIEXEC, TREE

PROTOCOLS = TREE / "tests/bin/protocols"
WAYS = {"shared memory": {}, "tcp": OVER_TCP, "verbs": WITHOUT_SHM | shim("verbs;ofi_rxm")}


class Protocols(FabricTest):
    def steps(self, *steps, ranks=2, env):
        return self.lines(MPIEXEC, "-n", ranks, PROTOCOLS, *steps, env=env)

    def test_sends_that_lack_only_credit_are_let_through(self):
        for name, env in WAYS.items():
            for ranks, step in ((1, "unsafe_sends"), (2, "unsafe_sends"), (3, "unsafe_polled_sends"),
                                (5, "unsafe_sends"))[:2 if name == "verbs" else 4]:
                with self.subTest(name, ranks=ranks):
                    self.steps(step, ranks=ranks, env=env)

    def test_parked_messages_keep_their_bytes(self):
        for name, env in WAYS.items():
            with self.subTest(name):
                self.steps("parked", ranks=3, env=env)

    def test_busy_threads_get_endpoints_of_their_own(self):
        self.assertEqual(self.steps("busy_threads", "print_listeners", ranks=3, env=OVER_TCP), ["3"] * 3)

    def test_one_thread_needs_one_endpoint(self):
        self.assertEqual(self.steps("one_thread", "print_listeners", env=OVER_TCP), ["1"] * 2)

    def test_cards_serve_threads_and_memory_of_every_kind(self):
        for provider in ("verbs;ofi_rxm", "cxi", "psm2", "strictest"):
            with self.subTest(provider):
                self.steps("busy_threads", "mapping_threads", "shared_mapping", "alloc_mem_2",
                           env=WITHOUT_SHM | shim(provider, FI_PROVIDER=provider))

    def test_upcxx_leaves_atomics_to_the_card_only_where_it_has_them(self):
        for provider, has_atomics in (("cxi", True), ("verbs;ofi_rxm", False)):
            with self.subTest(provider):
                result = self.run_command(MPIEXEC, "-n", 3, TREE / "tests/bin/pgas",
                                          "--gtest_filter=Atomics.*:Transfers.*",
                                          env=WITHOUT_SHM | shim(provider, SHIM_REPORT="1"))
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertRegex(result.stdout, r"card_accesses=[1-9]")
                self.assertEqual(bool(re.search(r"atomics=[1-9]", result.stdout)), has_atomics)

    def test_a_stopped_rank_is_not_taken_for_a_lost_one(self):
        self.steps("stopped_receiver", env=OVER_TCP | {"WEFT_HOST_TIMEOUT": "1"})
