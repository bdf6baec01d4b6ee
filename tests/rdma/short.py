"""The selection that CI runs: the test classes of this module."""

import test_data_path
import test_nfs
import test_verbs


class Verbs(test_verbs.Verbs):
    rank_counts = (2,)
    is_short = True


class DataPath(test_data_path.Steps):
    def test_reads_need_no_sender_and_give_no_stale_byte(self) -> None:
        self.steps("stopped_sender", "mapping_threads", FI_MR_CACHE_MONITOR="memhooks")


class Nfs(test_nfs.WithNfs):
    def test_one_client_of_each_version(self) -> None:
        self.passes("3/0", "4.2/1")
