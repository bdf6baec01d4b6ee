"""A buffer that gets new pages at the same address is never read or written through its old ones."""

from fabrics import OVER_TCP, TRAFFIC, VERBS, FabricTest, first_user, shim

MEMHOOKS = {"FI_MR_CACHE_MONITOR": "memhooks"}


class Remapping(FabricTest):
    def test_over_shared_memory(self) -> None:
        self.traffic("remap", env={})

    def test_over_the_network(self) -> None:
        self.traffic("remap", env=OVER_TCP)

    def test_after_unmapping(self) -> None:
        for env in ({}, OVER_TCP):
            with self.subTest(env):
                self.traffic("unmap", env=env)

    def test_with_the_cache_settings_of_a_job_script(self) -> None:
        for count in ("0", "1024"):
            with self.subTest(count):
                cache = {"FI_MR_CACHE_MONITOR": "memhooks", "FI_MR_CACHE_MAX_COUNT": count}
                self.traffic("brief_remap", "same_environment", env=OVER_TCP | cache)


class PinnedPages(FabricTest):
    """The shim ends a rank that uses a registration of pages which its buffer no longer has."""

    def remap(self, *before: str, env: dict[str, str], hooks: int = 0) -> None:
        self.assertEqual([rank["hooks"] for rank in self.counts(*before, TRAFFIC, "brief_remap", env=env)], [hooks] * 2)

    def test_whatever_the_job_script_says(self) -> None:
        for provider, settings in ((VERBS, MEMHOOKS), (VERBS, {"FI_MR_CACHE_MAX_COUNT": "1024"}), ("cxi", MEMHOOKS),
                                   ("opx", {"FI_MR_CACHE_MONITOR": "disabled"})):
            with self.subTest(provider=provider, **settings):
                self.remap(env=shim(provider) | settings)

    def test_a_library_that_takes_no_monitor(self) -> None:
        for provider in (VERBS, "cxi"):
            with self.subTest(provider):
                self.remap(env=shim(provider, SHIM_VERSION="1.11") | MEMHOOKS)

    def test_after_something_else_has_started_libfabric(self) -> None:
        for provider in (VERBS, "cxi"):
            with self.subTest(provider):
                self.remap(*first_user("lists"), env=shim(provider, FI_UNIVERSE_SIZE="8") | MEMHOOKS)

    def test_beside_a_cache_that_cannot_be_confined(self) -> None:
        for provider in (VERBS, "cxi"):
            for how, version in (("opens", "1.22"), ("lists", "1.11")):
                with self.subTest(provider=provider, version=version):
                    env = shim(provider, SHIM_VERSION=version, FI_UNIVERSE_SIZE="8") | MEMHOOKS
                    self.remap(*first_user(how), env=env, hooks=1)
