"""The route through libpmi2, against cray_pmi_double.c."""

import tempfile

from support import OVER_LOOPBACK, TREE, WEFT, finish
from tasks import ALONE, MPI_PROGRAM, PROBE, LauncherTest, Variables

DOUBLE = TREE / "tests/lib/libcray_pmi_double.so"
PALS = {"PALS_APID": "12", "PALS_RANKID": "{}"}
ALPS = {"ALPS_APP_ID": "12", "ALPS_APP_PE": "{}"}
SHASTA = PALS | {"SLURM_PROCID": "{}", "SLURM_STEP_NUM_TASKS": "3", "PMI_RANK": "{}", "PMI_SIZE": "3"}


class Cray(LauncherTest):
    def job(self, size: int, library: str = "lib/libpmi2.so.0") -> Variables:
        prefix = self.folder / tempfile.mkdtemp(dir=self.folder)
        (prefix / library).parent.mkdir()
        (prefix / library).symlink_to(DOUBLE)
        return {"CRAY_PMI_PREFIX": str(prefix), "PALS_SPOOL_DIR": str(prefix), "DOUBLE_SIZE": str(size)}

    def test_each_launcher_and_a_child_that_stays_out(self) -> None:
        for launcher, library in ((PALS, "lib/libpmi2.so.0"), (SHASTA, "lib/libpmi2.so.0"),
                                  (ALPS, "lib64/libpmi.so.0")):
            variables = launcher | self.job(3, library) | {"DOUBLE_MAPPING": "(vector,(0,2,2))"}
            self.assert_job(self.start_tasks(3, variables, PROBE, "system", PROBE), "0 0 1", ALONE)

    def test_named_library_without_a_mapping(self) -> None:
        variables = PALS | self.job(3, "lib/unused") | {"WEFT_LIBPMI2": str(DOUBLE), "WEFT_PMI": "pmi2"}
        self.assert_job(self.start_tasks(3, variables, PROBE, "system", PROBE), "0 0 0", ALONE)

    def test_mpi_program(self) -> None:
        self.assertEqual([finish(task).stdout for task in self.start_tasks(4, PALS | self.job(4), MPI_PROGRAM)],
                         [f"rank {rank} of 4: sum 6, program 0\n" for rank in range(4)])

    def test_the_store_has_room_for_a_node_for_each_task(self) -> None:
        apinfo = self.folder / "apinfo"
        apinfo.write_bytes(bytes(3 * 12))
        for launcher in (SHASTA, PALS | {"PALS_APINFO": str(apinfo), "PMI_MAX_KVS_ENTRIES": "4"}, ALPS):
            for program in ((MPI_PROGRAM,), (WEFT, "doctor")):
                variables = launcher | self.job(3) | OVER_LOOPBACK | {"DOUBLE_MAPPING": "(vector,(0,3,1))"}
                results = [finish(task) for task in self.start_tasks(3, variables, *program)]
                self.assertEqual([(result.returncode, result.stderr) for result in results], [(0, "")] * 3)

    def test_abort_is_for_the_whole_job(self) -> None:
        result = finish(self.start_tasks(2, PALS | self.job(2), PROBE, "abort")[1])
        self.assertEqual((result.returncode, result.stdout), (7, "job ended\n"))

    def test_library_that_fails_or_sees_no_job(self) -> None:
        self.assert_refused(self.start_tasks(1, PALS | {"WEFT_LIBPMI2": str(DOUBLE)}, PROBE), "PMI2_Init", "--pmi=pmix")
        self.assert_refused(self.start_tasks(1, SHASTA | self.job(1), PROBE), "3 tasks", "only one", "--mpi=pmi2")
