"""Prints docs/conformance.md."""
from pathlib import Path
from typing import Iterable

from tables import Function, read_functions, symbols_of

# The files of api/functions/ whose names are not their subjects' as they stand.
TITLES = {"point_to_point": "Point-to-point and partitioned", "one_sided": "One-sided access",
          "processes": "Dynamic processes", "handles": "Handle conversion", "tools": "Tools (`MPI_T`)"}

PAGE = """\
# Conformance

The C functions of MPI 5.0, with the large-count forms and the removed MPI-1 functions that MPICH still has.
`libmpi.so.12` exports them all. `libmpi_abi.so.1` leaves out the conversions to and from Fortran, as the standard ABI
does. `libmpifort.so.12` has all that have a [Fortran form](fortran.md).
`make format` writes this page from `api/functions/`.

| Subject | Built | Missing |
|---|---|---|
{rows}

## Extensions outside the standard

The [GPU queries and stream calls](gpus.md) and [fault tolerance](fault-tolerance.md) are built. In Open MPI's ABI,
{extensions} exists only so that programs which import it can load, and raises `MPI_ERR_UNSUPPORTED_OPERATION`.

[behaviour.md](behaviour.md) says what Weft does where the standard leaves a choice, and [suites.md](suites.md) how it
does in other projects' tests."""


def missing_names(functions: Iterable[Function], abi: str = "mpich") -> str:
    missing = [function for function in functions if "missing" in function.flags]
    return ", ".join(f"`{symbol.name}`" for symbol in symbols_of(missing, abi) if not symbol.is_large)


def row(subject: str, functions: list[Function]) -> str:
    symbols = list(symbols_of(functions, "mpich"))
    built = sum("missing" not in symbol.function.flags for symbol in symbols)
    missing = missing_names(functions) if built else "all"
    return f"| {TITLES.get(subject, subject.capitalize())} | {built} of {len(symbols)} | {missing or 'none'} |"


def conformance_page(functions: list[Function]) -> str:
    subjects: dict[str, list[Function]] = {}
    for function in functions:
        subjects.setdefault(function.subject, []).append(function)
    extensions = subjects.pop("extensions")
    return PAGE.format(rows="\n".join(row(*entry) for entry in subjects.items()),
                       extensions=missing_names(extensions, "openmpi"))


if __name__ == "__main__":
    print(conformance_page(read_functions(Path(__file__).resolve().parent.parent)))
