"""Registrations, reads and lost links on real verbs."""

import subprocess
from pathlib import Path

from support import HOST, MPIEXEC, TREE, ToolTest, finish

PROTOCOLS = TREE / "tests/bin/protocols"
TRACING = Path("/sys/kernel/tracing")
ON_VERBS = {"WEFT_SHM": "off"}


def pinnings():
    """How often the kernel has registered memory with the card, for any process."""
    if not (TRACING / "kprobe_profile").exists():
        subprocess.run(["mount", "-t", "tracefs", "none", TRACING], check=True)
        (TRACING / "kprobe_events").write_text("p:pinning ib_umem_get\n")
        (TRACING / "events/kprobes/pinning/enable").write_text("1\n")
    return int((TRACING / "kprobe_profile").read_text().split()[1])


class Steps(ToolTest):
    def steps(self, *steps, **variables):
        before = pinnings()
        self.output(MPIEXEC, "-n", 2, PROTOCOLS, *steps, env=ON_VERBS | variables, timeout=600)
        return pinnings() - before


class DataPath(Steps):
    def test_warm_messages_from_alloc_mem_make_no_registration(self):
        off = {"WEFT_REGISTRATION_CACHE": "off"}
        self.assertEqual(self.steps("alloc_mem_40", **off), self.steps("alloc_mem_2", **off))

    def test_nor_do_those_from_malloc_unless_the_cache_is_off(self):
        few = self.steps("malloc_2")
        self.assertEqual(self.steps("malloc_40"), few)
        self.assertEqual(self.steps("malloc_40", WEFT_REGISTRATION_CACHE="off"), few + 2 * 39)

    def test_threads_that_map_send_and_unmap_get_right_bytes(self):
        self.steps("mapping_threads", "shared_mapping", FI_MR_CACHE_MONITOR="memhooks")

    def test_threads_move_to_endpoints_of_their_own(self):
        self.steps("busy_threads")

    def test_a_receive_completes_while_its_sender_is_stopped(self):
        self.steps("stopped_sender")

    def test_upcxx_puts_and_gets_complete_while_their_target_is_stopped(self):
        self.output(MPIEXEC, "-n", 2, TREE / "tests/bin/pgas_jobs", "reach_a_stopped_rank", env=ON_VERBS, timeout=600)

    def test_a_cut_link_ends_the_job_and_names_both_ends(self):
        job = self.start(MPIEXEC, "-n", 2, PROTOCOLS, "until_link_is_cut", env=ON_VERBS | {"WEFT_HOST_TIMEOUT": "10"})
        self.assertEqual(job.stdout.readline(), "connected\n")
        # The card does not always get its address back, so it is made anew.
        self.addCleanup(subprocess.run, "rdma link delete rxe0; ip link set roce0 up; "
                        "ip address replace 192.0.2.1/24 dev roce0; rdma link add rxe0 type rxe netdev roce0 && "
                        "chmod 666 /dev/infiniband/*", shell=True, check=True)
        subprocess.run("ip link set roce0 down".split(), check=True)
        subprocess.run("ip address flush dev roce0".split(), check=True)
        result = finish(job)
        self.assertRegex(result.stderr,
                         rf"weft: rank \d on {HOST}: cannot reach rank \d on {HOST} \(.*rxe0.*\) from .*rxe0")
        self.assertEqual(result.returncode, 1)
