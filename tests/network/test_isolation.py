"""The network leaves the program's process as it was, and lets nothing else into the job."""

import random
import socket
import struct
import time
from pathlib import Path

from fabrics import DRIVER, OVER_TCP, TRAFFIC, WITHOUT_SHM, FabricTest
from support import MPIEXEC, TREE, finish, open_files, read_numbers

LOOPBACK_IN_PROC, LISTENING = "0100007F", "0A"


def loopback_ports_of(pid: int) -> list[int]:
    """Only those on which that process listens."""
    owned = open_files(pid)
    rows = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    return [int(row[1].split(":")[1], 16) for row in rows
            if row[3] == LISTENING and row[1].startswith(LOOPBACK_IN_PROC) and f"socket:[{row[9]}]" in owned]


class Process(FabricTest):
    def test_signal_dispositions_are_unchanged(self) -> None:
        self.output(MPIEXEC, "-n", 2, TREE / "tests/bin/signal_dispositions", TREE / "lib/libmpi.so", env=WITHOUT_SHM)

    def test_the_environment_is_unchanged(self) -> None:
        self.traffic("same_environment", env=WITHOUT_SHM)


class Strangers(FabricTest):
    def setUp(self) -> None:
        super().setUp()
        # The ranks first talk after the pause, so their ports must still work then.
        self.job = self.start(MPIEXEC, "-n", 2, TRAFFIC, "pause", "ring", env=OVER_TCP)
        self.ports = [port for pid in read_numbers(self.job, 2) for port in loopback_ports_of(pid)]
        self.assertEqual(len(self.ports), 2)

    def assert_job_is_unharmed(self) -> None:
        time.sleep(0.2)
        self.write("resume", "")
        result = finish(self.job)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_stray_bytes(self) -> None:
        for port in self.ports:
            for stray in (b"", b"\3", b"GET / HTTP/1.1\r\n\r\n" * 9, bytes(4096), random.Random(1).randbytes(4096)):
                for stays in (False, True):
                    caller = socket.create_connection(("127.0.0.1", port))
                    caller.sendall(stray)
                    self.addCleanup(caller.close)
                    if not stays:
                        caller.close()
        self.assert_job_is_unharmed()

    def test_messages_from_another_user_of_libfabric(self) -> None:
        address = struct.pack("=HH4s8x", socket.AF_INET, socket.htons(self.ports[0]), socket.inet_aton("127.0.0.1"))
        self.output(DRIVER, "stranger", address.hex(), env=OVER_TCP)
        self.assert_job_is_unharmed()
