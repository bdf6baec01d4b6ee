"""A short selection of Weft's tests on libfabric's other providers for IP, over loopback."""

from suites import SUITES
from support import ToolTest

LOOPBACK = {f"FI_{name}_IFACE": "lo" for name in ("TCP", "UDP", "SOCKETS")}


class OnProvider(ToolTest):
    def passes_on(self, provider: str) -> None:
        for name in SUITES:
            with self.subTest(name):
                result = self.run_command(*SUITES[name].command(2, is_short=True),
                                          env=LOOPBACK | {"FI_PROVIDER": provider}, timeout=150)
                self.assertEqual(result.returncode, 0, result.stderr[-4000:])


class Sockets(OnProvider):
    def test_passes(self) -> None:
        self.passes_on("sockets")


class TcpWithRxm(OnProvider):
    def test_passes(self) -> None:
        self.passes_on("tcp;ofi_rxm")


class Udp(OnProvider):
    def test_passes(self) -> None:
        self.passes_on("udp;ofi_rxd")
