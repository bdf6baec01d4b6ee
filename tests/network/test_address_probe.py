"""Two nodes find the addresses that work, among others where something else listens."""

import socket
import subprocess
import threading
import time

from fabrics import DRIVER
from support import ToolTest, finish


class Node:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.greeting, self.answer, *self.places = process.stdout.readline().strip().split(",")

    def call(self, other: "Node", places: list[str]) -> None:
        print(",".join([other.greeting, other.answer, *places]), file=self.process.stdin, flush=True)

    def result(self) -> list[str]:
        """The node's own address, and the failures of its calls."""
        return finish(self.process).stdout.splitlines()


class AddressProbe(ToolTest):
    def node(self, *addresses: str, milliseconds: int = 10_000) -> Node:
        return Node(self.start(DRIVER, "probe", milliseconds, *addresses))

    def decoy(self, address: str, behaviour: str) -> str:
        server = socket.socket()
        self.addCleanup(server.close)
        server.bind((address, 0))
        if behaviour != "refusing":
            server.listen()

        def answer() -> None:
            with server.accept()[0] as connection:
                connection.sendall(b"SSH-2.0-decoy\r\n")

        if behaviour == "wrong":
            threading.Thread(target=answer, daemon=True).start()
        return f"{address}/{server.getsockname()[1]}"

    def decoys(self) -> list[str]:
        return [self.decoy(f"127.0.0.{5 + i}", kind) for i, kind in enumerate(("wrong", "silent", "refusing"))]

    def test_the_first_working_address_is_taken(self) -> None:
        first, second = self.node("127.0.0.2", "127.0.0.8"), self.node("127.0.0.3", "127.0.0.4")
        first.call(second, self.decoys() + second.places[1:])
        second.call(first, self.decoys() + first.places[:1])
        self.assertEqual((first.result(), second.result()), (["127.0.0.2", ""], ["127.0.0.4", ""]))

    def test_no_working_address_names_each_in_bounded_time(self) -> None:
        node = self.node("127.0.0.2", milliseconds=500)
        start = time.monotonic()
        node.call(node, self.decoys())
        self.assertEqual(node.result(), ["unreached", "127.0.0.5 (something else answered), 127.0.0.6 (no answer), "
                                                      "127.0.0.7 (Connection refused)"])
        self.assertLess(time.monotonic() - start, 5)

    def test_callers_without_the_answer_are_not_believed(self) -> None:
        node = self.node("127.0.0.2", "127.0.0.3")
        address, port = node.places[0].split("/")
        for stray in [b"", b"x" * 100, node.greeting.encode()] * 30:
            caller = socket.create_connection((address, int(port)))
            self.addCleanup(caller.close)
            caller.sendall(stray)
        node.call(node, node.places[1:])
        self.assertEqual(node.result(), ["127.0.0.3", ""])
