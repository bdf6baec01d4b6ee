"""What the tests of debugging share."""

from pathlib import Path

from jobs import ON_MOCK_HOSTS, PROGRAMS, TRANSPORTS

MISHAPS = PROGRAMS / "mishaps"

# Four ranks each. In the last, the third host reports through the second.
LAYOUTS = {name: (["-n", 4], env) for name, env in TRANSPORTS.items()} | {
    "hosts": (["-hosts", "a:1,b:1,c:2"], ON_MOCK_HOSTS | {"WEFT_FAN_OUT": "1"})}


def place_of(comment, source="mishaps.c"):
    lines = (Path(__file__).parent / source).read_text().splitlines()
    return f"{source}:{next(number for number, line in enumerate(lines, 1) if line.endswith('// ' + comment))}"
