"""What the tests of diagnosis share."""

from support import OVER_LOOPBACK, SOURCE, TREE

PROGRAMS = TREE / "tests/bin"
SCENES = PROGRAMS / "scenes"

TRANSPORTS = {"shm": {"WEFT_SHM": "on"} | OVER_LOOPBACK, "tcp": {"WEFT_SHM": "off"} | OVER_LOOPBACK}
ON_MOCK_HOSTS = OVER_LOOPBACK | {"WEFT_REMOTE_SHELL": str(SOURCE / "tests/mpi/support/local_shell.sh")}


def line_of(fragment, source="scenes.c"):
    """The first line of the source that has the fragment."""
    lines = (SOURCE / "tests/diagnosis" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if fragment in line)


def is_starved(profile):
    """Other tests share the cores. Where that has cost most, the profile rightly trusts its other times less."""
    return [each["cause"] for each in profile["causes"][:1]] == ["shared_cores"]
