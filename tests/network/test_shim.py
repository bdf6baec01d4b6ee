"""The shim notices when its demands are not met."""

import signal

from fabrics import DRIVER, FabricTest, forgo_core_file, shim
from support import TREE


class Breaches(FabricTest):
    def test_each_is_named_and_aborts(self) -> None:
        for breach, rule in {"beyond_region": "a region must cover its buffer",
                             "wide_tag": "a tag must fit in the tag bits",
                             "long_message": "a message must not exceed max_msg_size",
                             "shared_context": "each open operation needs its own context",
                             "closed_region": "a region must stay open while an operation uses it",
                             "closing_order": "a bound region must be closed before its endpoint",
                             "two_threads": "only one thread at a time may use a domain"}.items():
            with self.subTest(breach):
                env = shim("strictest", IPATH_NO_BACKTRACE="1")
                result = self.run_command(DRIVER, "breach", breach, env=env, preexec_fn=forgo_core_file)
                self.assertEqual((result.returncode, result.stderr), (-signal.SIGABRT, f"shim: breach: {rule}\n"))


class Atomics(FabricTest):
    def test_cxi_is_asked_for_them_and_serves_them(self) -> None:
        self.assertEqual(self.output(TREE / "tests/bin/selection_driver", "atomics", env=shim("cxi")).splitlines(),
                         ["0 42", "42 44", "44 2", "yes", "no"])
