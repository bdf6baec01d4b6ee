"""Two nodes find the addresses that work, among others where something else listens."""

import socket
import subprocess
import threading
import time

from fabrics import DRIVER, TRAFFIC
from support import HOST, OVER_LOOPBACK, ToolTest, finish
from test_pmi_wire import FLUX, SIZE, Server


class Node:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.greeting, self.answer, *self.places = process.stdout.readline().strip().split(",")

    def call(self, other: "Node", places: list[str]) -> None:
        print(",".join([other.greeting, other.answer, *places]), file=self.process.stdin, flush=True)

    def result(self) -> list[str]:
        """The node's own address, and the failures of its calls."""
        return finish(self.process).stdout.splitlines()


class MisleadingServer(Server):
    """A launcher with a node for each rank. It puts a rank's decoys before that rank's addresses, or in their place."""

    def __init__(self, decoys: dict[int, list[str]], keeps_addresses: bool) -> None:
        super().__init__(FLUX)
        self.unused = {f"invitation-{rank}-0": places for rank, places in decoys.items()}
        self.keeps_addresses = keeps_addresses

    def answer(self, request: dict[str, str]) -> str:
        if request["cmd"] == "put" and request["key"] in self.unused:
            greeting, answer, *places = request["value"][:-1].split(",")
            words = [greeting, answer, *self.unused.pop(request["key"]), *(places if self.keeps_addresses else [])]
            request = request | {"value": ",".join(words) + "."}
        return super().answer(request)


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

    def start_ring(self, server: Server) -> list[subprocess.Popen[str]]:
        tasks = []
        for rank in range(SIZE):
            own, ranks = socket.socketpair()
            with ranks:
                place = {"PMI_FD": str(ranks.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(SIZE)}
                tasks.append(self.start(TRAFFIC, "ring", env=OVER_LOOPBACK | place, pass_fds=[ranks.fileno()]))
            server.attend(own)
        return tasks

    def test_a_ring_of_ranks_gets_past_the_decoys(self) -> None:
        server = MisleadingServer({rank: self.decoys() for rank in range(SIZE)}, keeps_addresses=True)
        results = [finish(task) for task in self.start_ring(server)]
        self.assertEqual([(result.returncode, result.stderr) for result in results], [(0, "")] * SIZE)
        self.assertEqual(server.unused, {})

    def test_a_job_with_no_working_address_names_both_ranks(self) -> None:
        # A silent decoy would take the whole time limit.
        decoys = [self.decoy("127.0.0.5", "wrong"), self.decoy("127.0.0.7", "refusing")]
        tasks = self.start_ring(MisleadingServer({1: decoys}, keeps_addresses=False))
        self.assert_one_message(finish(tasks[0]), 1, f"rank 0 on {HOST}: ", f"cannot reach rank 1 on {HOST}",
                                "127.0.0.5 (something else answered), 127.0.0.7 (Connection refused)")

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

    def test_a_caller_that_was_hung_up_on_calls_again(self) -> None:
        node = self.node("127.0.0.2")
        server = socket.create_server(("127.0.0.3", 0))
        self.addCleanup(server.close)
        server.settimeout(10)
        node.call(node, [f"127.0.0.3/{server.getsockname()[1]}"])
        for _ in range(2):
            with server.accept()[0] as line:
                line.sendall(node.greeting.encode())
                self.assertEqual(line.recv(16).decode(), node.answer)
