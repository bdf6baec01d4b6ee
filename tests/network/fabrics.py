"""What the tests of the network share. All traffic stays on loopback."""

import os
import resource
from typing import Any, Optional

from mock_hosts import MockHosts
from support import MPIEXEC, TREE, Result, Word, script

TRAFFIC = TREE / "tests/bin/traffic"
DRIVER = TREE / "tests/bin/fabric_driver"
SCENES = TREE / "tests/bin/card_scenes"
VERBS = "verbs;ofi_rxm"
WITHOUT_SHM = {"WEFT_SHM": "off"}
OVER_TCP = WITHOUT_SHM | {"FI_PROVIDER": "tcp"}


def shim(cards: str = "", **variables: str) -> dict[str, str]:
    """The shim runs over whichever libfabric the tests were given."""
    return {"WEFT_LIBFABRIC": str(TREE / "tests/lib/libfabric_shim.so"), "SHIM_CARDS": cards,
            "SHIM_LIBFABRIC": os.environ.get("WEFT_LIBFABRIC", "libfabric.so.1")} | variables


def first_user(how: str) -> list[str]:
    """Goes before a rank's command, to have something else start libfabric before MPI does. See first_user.c."""
    return ["env", f"LD_PRELOAD={TREE}/tests/lib/libfirst_user.so", f"FIRST_USER={how}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]


def forgo_core_file() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def locking(kibibytes: Word) -> list[str]:
    """Goes before a command, to limit its locked memory even if it is root's. The limit may use shell variables."""
    exemption = "setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock" if os.geteuid() == 0 else ""
    return script(f'ulimit -l {kibibytes} && exec {exemption} "$0" "$@"')


class FabricTest(MockHosts):
    def settings(self, env: Optional[dict[str, str]]) -> dict[str, Any]:
        settings = super().settings(None)
        inherited = {name: value for name, value in settings["env"].items() if not name.startswith(("FI_", "WEFT_SHM"))}
        return settings | {"env": inherited | {"FI_TCP_IFACE": "lo", "SYSFS_PATH": f"{self.folder}/sys"} | (env or {})}

    def install_cards(self, count: int) -> None:
        """In the test's own sysfs, which is otherwise empty."""
        for card in range(count):
            (self.folder / f"sys/class/infiniband/card{card}").mkdir(parents=True)

    def counts(self, *command: Word, env: dict[str, str], ranks: int = 2) -> list[dict[str, int]]:
        """The shim's counters, for each rank in no order."""
        lines = self.lines(MPIEXEC, "-n", ranks, *command, env=WITHOUT_SHM | env | {"SHIM_REPORT": "1"})
        self.assertEqual(len(lines), ranks, lines)
        return [{name: int(count) for name, count in (word.split("=") for word in line.split())} for line in lines]

    def traffic(self, *steps: Word, ranks: int = 2, env: dict[str, str]) -> list[str]:
        return self.lines(MPIEXEC, "-n", ranks, TRAFFIC, *steps, env=env)

    def ring_of_hosts(self, first_cards: str, second_cards: str, **variables: str) -> Result:
        """Each rank prints the card that it used, unless that is the real tcp."""
        choose = script('cards=CARDS_$MOCK_HOST; SHIM_CARDS=${!cards} exec "$0" ring')
        env = shim(CARDS_first=first_cards, CARDS_second=second_cards, SHIM_VERBOSE="1", **variables)
        return self.run_command(MPIEXEC, "-hosts", "first,second", "-n", 2, *choose, TRAFFIC, env=env)
