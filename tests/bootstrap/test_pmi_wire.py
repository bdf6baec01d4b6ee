"""The PMI-1 client, against a server that takes on the habits of each real one."""

import contextlib
import socket
import threading
from dataclasses import dataclass, replace
from typing import Optional

from support import HANG_SECONDS, HOST, TREE, Word, finish
from tasks import ALONE, PROBE, LauncherTest, Task


@dataclass(frozen=True)
class Habits:
    mapping: Optional[str]
    missing: str = "rc=1 msg=key_not_found"
    success: str = "rc=0 "
    subversion: int = 1
    appnum: int = 0
    universe: int = -1


HYDRA = Habits("(vector,[(0,2,1)]x1,0)", subversion=2)
SLURM = Habits("(vector,(0,1,2),(1,1,1))", appnum=-1, universe=3)
FLUX = Habits("(vector,(0,3,1))", missing="rc=4", universe=3)
GFORKER = Habits(None, missing="rc=-1 msg=key_not_found value=unknown", success="")
SIZE = 3


class Server:
    """Has the tightest limits of them all: Slurm's one read of 1024 bytes, and Flux's keys and values."""

    def __init__(self, habits: Habits) -> None:
        self.habits = habits
        self.requests: list[dict[str, str]] = []
        self.unfenced: dict[str, str] = {}
        self.store = {} if habits.mapping is None else {"PMI_process_mapping": habits.mapping}
        self.barrier = threading.Barrier(SIZE, lambda: self.store.update(self.unfenced), HANG_SECONDS)

    def attend(self, connection: socket.socket) -> None:
        threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(threading.BrokenBarrierError):
            while line := connection.recv(1024).decode():
                assert line.index("\n") == len(line) - 1
                request = dict(word.split("=") for word in line.split())
                self.requests.append(request)
                if request["cmd"] == "abort":
                    return self.barrier.abort()
                connection.sendall(f"cmd={self.answer(request)}\n".encode())

    def answer(self, request: dict[str, str]) -> str:
        command, habits, success = request["cmd"], self.habits, self.habits.success
        if command == "initack":
            return f"initack\ncmd=set size={SIZE}\ncmd=set rank={request['pmiid']}\ncmd=set debug=0"
        if command == "put":
            key = request["key"]
            assert len(key) < 64 and 0 < len(request["value"]) < 1024 and key not in self.unfenced
            self.unfenced[key] = request["value"]
        if command == "get":
            value = self.store.get(request["key"])
            return "get_result " + (habits.missing if value is None else f"{success}value={value}")
        if command == "barrier_in":
            self.barrier.wait()
        return {
            "init": f"response_to_init {success}pmi_version=1 pmi_subversion={habits.subversion}",
            "get_my_kvsname": f"my_kvsname {success}kvsname={'k' * 63}",
            "get_appnum": f"appnum {success}appnum={habits.appnum}",
            "get_universe_size": f"universe_size {success}size={habits.universe}",
            "put": "put_result rc=0",
            "barrier_in": "barrier_out",
            "finalize": "finalize_ack",
        }[command]

    def count(self, key: str) -> int:
        return sum(request["cmd"] == "get" and request["key"].startswith(key) for request in self.requests)


class Wire(LauncherTest):
    def launch(self, server: Server, *words: Word, **variables: str) -> list[Task]:
        tasks = []
        for rank in range(SIZE):
            own, ranks = socket.socketpair()
            with ranks:
                place = {"PMI_FD": str(ranks.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(SIZE)}
                tasks.append(self.start(PROBE, *words, env=place | variables, pass_fds=[ranks.fileno()]))
            server.attend(own)
        return tasks

    def test_mapping_spares_the_exchange(self) -> None:
        for habits, nodes in ((HYDRA, "0 1 0"), (SLURM, "0 0 1"), (FLUX, "0 1 2")):
            server = Server(habits)
            self.assert_job(self.launch(server), nodes)
            self.assertEqual((server.count("PMI_process_mapping"), server.count("host")), (SIZE, 0))

    def test_without_a_mapping_one_rank_reads_the_hosts(self) -> None:
        for habits in (GFORKER, replace(FLUX, mapping=""), replace(SLURM, mapping="(vector,(0,1,1),(1,")):
            server = Server(habits)
            self.assert_job(self.launch(server), "0 0 0")
            self.assertEqual(server.count("host"), SIZE)

    def test_wire_outranks_an_outer_job_and_a_child_joins_neither(self) -> None:
        outer = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "PMIX_NAMESPACE": "outer", "PALS_RANKID": "0"}
        self.assert_job(self.launch(Server(HYDRA), "system", PROBE, **outer), "0 1 0", ALONE)

    def test_port(self) -> None:
        broken_resolver = {"LD_PRELOAD": str(TREE / "tests/lib/libbroken_resolver.so")}
        for host, variables in (("127.0.0.1", {}), (HOST, broken_resolver)):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.settimeout(HANG_SECONDS)
                place = {"PMI_PORT": f"{host}:{listener.getsockname()[1]}", "PMI_ID": "{}"}
                tasks, server = self.start_tasks(SIZE, place | variables, PROBE, "system", PROBE), Server(HYDRA)
                for _ in tasks:
                    server.attend(listener.accept()[0])
            self.assert_job(tasks, "0 1 0", ALONE)

    def test_port_where_nobody_listens(self) -> None:
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            place = {"PMI_PORT": f"127.0.0.1:{reserved.getsockname()[1]}", "PMI_ID": "0"}
            self.assert_refused(self.start_tasks(1, place, PROBE), place["PMI_PORT"], "Connection refused")

    def test_abort_reaches_the_server(self) -> None:
        server = Server(SLURM)
        self.assertEqual(finish(self.launch(server, "abort")[-1]).returncode, 7)
        self.assertIn({"cmd": "abort", "exitcode": "7"}, server.requests)
