"""The selection that CI runs: the test classes of this module."""

import test_nfs
import test_verbs


class Verbs(test_verbs.Verbs):
    rank_counts = (2,)
    is_short = True


class Nfs(test_nfs.WithNfs):
    def test_one_client_of_each_version(self) -> None:
        self.passes("3/0", "4.2/1")
