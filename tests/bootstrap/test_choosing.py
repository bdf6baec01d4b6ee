"""Which launcher a process answers to, and what it says when it cannot."""

from tasks import ALONE, MPI_PROGRAM, PROBE, LauncherTest

SRUN = {"SLURM_PROCID": "{}", "SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}
PMIX = {"PMIX_NAMESPACE": "job", "PMIX_RANK": "{}", "WEFT_LIBPMIX": "absent.so"}


class Choosing(LauncherTest):
    def test_tasks_that_cannot_connect_get_one_message(self) -> None:
        cases = [
            (SRUN, "srun started 4 tasks", "--mpi=pmi2"),
            (SRUN | {"FLUX_TASK_RANK": "{}", "FLUX_JOB_SIZE": "4"}, "Flux started 4 tasks", "-o pmi=simple"),
            ({"OMPI_COMM_WORLD_RANK": "{}", "OMPI_COMM_WORLD_SIZE": "4"}, "Open MPI's mpirun", "Weft's mpiexec"),
            ({"JSM_NAMESPACE_RANK": "{}", "JSM_NAMESPACE_SIZE": "4"}, "jsrun started 4 tasks"),
            ({"PMI_RANK": "{}", "PMI_SIZE": "4"}, "4 tasks", "PMI_FD"),
            ({"PALS_RANKID": "{}", "WEFT_LIBPMI2": "absent.so"}, "PALS", "absent.so", "--pmi=pmix"),
            (PMIX | SRUN | {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, "WEFT_LIBPMIX", "absent.so"),
        ]
        # The silent tasks linger, so all the jobs run at once.
        jobs = [self.start_tasks(4, variables, MPI_PROGRAM) for variables, *_ in cases]
        for tasks, (_, *fragments) in zip(jobs, cases):
            with self.subTest(fragments[0]):
                self.assert_refused(tasks, *fragments)

    def test_a_lone_process_is_a_job(self) -> None:
        lone = SRUN | {"SLURM_STEP_NUM_TASKS": "1"}
        batch_script = {"SLURM_PROCID": "0", "SLURM_JOB_ID": "5", "SLURM_NTASKS": "3"}
        for variables in ({}, batch_script, lone, SRUN | {"FLUX_TASK_RANK": "0", "FLUX_JOB_SIZE": "1"},
                          SRUN | PMIX | {"WEFT_PMI": "off"}, {"PMI_FD": "", "PMI_PORT": "", "WEFT_PMI": ""}):
            with self.subTest(variables):
                self.assertEqual(self.output(PROBE, env={name: value.format(0) for name, value in variables.items()}),
                                 ALONE)

    def test_bad_values_are_named(self) -> None:
        wire = {"PMI_FD": "77", "PMI_RANK": "0", "PMI_SIZE": "2"}
        for variables, fragment in (
            ({"WEFT_PMI": "pmi3"}, "auto, wire, pmix, pmi2 or off"),
            ({"WEFT_PMI": "wire"}, "neither PMI_FD nor PMI_PORT"),
            ({"WEFT_PMI": "pmi2", "WEFT_LIBPMI2": "libm.so.6"}, "PMI2_Init"),
            ({"WEFT_PMI": "pmix", "WEFT_LIBPMIX": "libm.so.6"}, "PMIx_Init"),
            (wire, "PMI_FD=77"),
            (wire | {"PMI_FD": "1"}, "PMI_FD=1"),
            (wire | PMIX, "WEFT_PMI=pmix"),
            (wire | {"PMI_FD": "3x"}, '"3x" for PMI_FD'),
            (wire | {"PMI_SIZE": "99999999999"}, "PMI_SIZE"),
            (wire | {"PMI_RANK": "2"}, "rank 2 of 2"),
            ({"PMI_FD": "77"}, "did not set PMI_"),
            ({"PMI_PORT": "127.0.0.1", "PMI_ID": "0"}, "host:port"),
            ({"PMI_PORT": "127.0.0.1:none", "PMI_ID": "0"}, "\"none\" for the port"),
            ({"PMI_PORT": "127.0.0.1:70000", "PMI_ID": "0"}, "host:port"),
            (SRUN | {"SLURM_STEP_NUM_TASKS": "many"}, '"many" for SLURM_STEP_NUM_TASKS'),
        ):
            with self.subTest(fragment):
                self.assert_refused(self.start_tasks(1, variables, PROBE), fragment)
