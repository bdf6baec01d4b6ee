"""What the tests of the network share. All traffic stays on loopback."""

import os
from typing import Any, Optional

from mock_hosts import MockHosts
from support import MPIEXEC, TREE, Result, Word, script

TRAFFIC = TREE / "tests/bin/traffic"
DRIVER = TREE / "tests/bin/fabric_driver"
WITHOUT_SHM = {"WEFT_SHM": "off"}
OVER_TCP = WITHOUT_SHM | {"FI_PROVIDER": "tcp"}


def shim(cards: str = "", **variables: str) -> dict[str, str]:
    """The shim runs over whichever libfabric the tests were given."""
    return {"WEFT_LIBFABRIC": str(TREE / "tests/lib/libfabric_shim.so"), "SHIM_CARDS": cards,
            "SHIM_LIBFABRIC": os.environ.get("WEFT_LIBFABRIC", "libfabric.so.1")} | variables


class FabricTest(MockHosts):
    def settings(self, env: Optional[dict[str, str]]) -> dict[str, Any]:
        settings = super().settings(None)
        inherited = {name: value for name, value in settings["env"].items() if not name.startswith(("FI_", "WEFT_SHM"))}
        return settings | {"env": inherited | {"FI_TCP_IFACE": "lo"} | (env or {})}

    def traffic(self, *steps: Word, ranks: int = 2, env: dict[str, str]) -> list[str]:
        return self.lines(MPIEXEC, "-n", ranks, TRAFFIC, *steps, env=env)

    def ring_of_hosts(self, first_cards: str, second_cards: str, **variables: str) -> Result:
        """Each rank prints the card that it used, unless that is the real tcp."""
        choose = script('cards=CARDS_$MOCK_HOST; SHIM_CARDS=${!cards} exec "$0" ring')
        env = shim(CARDS_first=first_cards, CARDS_second=second_cards, SHIM_VERBOSE="1", **variables)
        return self.run_command(MPIEXEC, "-hosts", "first,second", "-n", 2, *choose, TRAFFIC, env=env)
