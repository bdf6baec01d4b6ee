"""The test programs that a provider must pass, each with a short selection of its tests."""

from typing import NamedTuple

from support import MPIEXEC, TREE, Word


class Suite(NamedTuple):
    program: str
    selection: str
    flags: tuple[str, ...] = ()
    never: str = ""

    def command(self, ranks: int, is_short: bool) -> list[Word]:
        only = ":".join(self.selection.split()) if is_short else "*-" + ":".join(self.never.split())
        return ["env", "WEFT_SHM=off", f"TEST_SEEDS={8 if is_short else 40}", MPIEXEC, "-n", ranks,
                TREE / "tests/bin" / self.program, *self.flags, f"--gtest_filter={only}"]


THREADED = ("--thread-multiple",)
SUITES = {
    "messages": Suite("point_to_point_mpi", "SendModes.* Sizes.BlockingPingPong Order.Unexpected* "
                      "Order.Receives* Probe.* Sendrecv.* ErrorsReturn.Middling* Matching.EveryPair*"),
    "requests": Suite("requests_mpi", "Request.* Cancel* Progress.*"),
    "datatypes": Suite("random_datatypes_mpi", "*.PointToPoint* *.PutAndGet*"),
    "collectives": Suite("collectives_mpi", "*/Blocking *.Alltoall/Nonblocking"),
    "windows": Suite("windows_mpi", "*.Transfers*/0 *.Transfers*/1 *Lock*/0 *Swap*/1 *TargetComputes/0", THREADED),
    "threads": Suite("threads_mpi", "*.ExchangeOnTheirOwnCommunicators *.ASleepingReceive*", THREADED),
    # The floods take an emulated card many minutes, and a registered heap keeps its pages.
    "upcxx": Suite("pgas", "Atomics.* Rpc.Lambdas* Rpc.*OfEverySize Transfers.OfEverySize Transfers.*TargetComputes "
                   "Noncontiguous.Strided* Collectives.ManyRunAtOnce",
                   never="Rpc.AFlood* Rpc.ManyCalls* Rpc.ASenderFarAhead* Leaks.*"),
}
