"""Reads api/constants.txt and api/functions/*.txt. api/README.md describes their form."""
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator, Optional

from kinds import KINDS, Kind

COLUMNS = ("mpich", "standard", "openmpi")
# Open MPI's Fortran has handles of its own. So its procedures call a hidden copy of the C functions that takes those.
ABIS = {column: column for column in COLUMNS} | {"openmpi_fortran": "openmpi"}
FLAGS = {"missing", "tool", "optional", "anytime", "forms", "quick", "fortran", "openmpi"}


@dataclass(frozen=True)
class Constant:
    name: str
    values: dict[str, str]  # by ABI
    variable: str = ""  # whose address is the handle in Open MPI's C


@dataclass(frozen=True)
class Section:
    form: str  # handle, enum, error_classes or numbers
    kind: str
    prefix: str
    constants: list[Constant]


@dataclass(frozen=True)
class Parameter:
    direction: str  # in, out or inout
    kind_name: str
    name: str
    is_array: bool = False
    capacity: str = ""  # of an output string

    @property
    def is_whole(self) -> bool:
        """Whether the kind covers the direction, as `out buffer` does, so that the value is passed as it is."""
        return f"{self.direction} {self.kind_name}" in KINDS or (self.direction == "in" and not self.is_array)

    @property
    def kind(self) -> Kind:
        return KINDS.get(f"{self.direction} {self.kind_name}") or KINDS[self.kind_name]


@dataclass(frozen=True)
class Function:
    subject: str  # the name of its file
    name: str
    parameters: tuple[Parameter, ...]
    flags: frozenset[str]
    result: str
    alias: Optional[str]
    expression: Optional[str]

    @property
    def core_name(self) -> str:
        return (self.alias or self.name).lower()


@dataclass(frozen=True)
class Symbol:
    """One C function."""
    name: str
    function: Function
    parameters: tuple[Parameter, ...]
    form: str = ""  # of a collective: blocking, nonblocking or persistent
    is_large: bool = False


def meaningful_lines(path: Path) -> Iterator[str]:
    return (line for line in path.read_text().splitlines() if line and not line.startswith("#"))


def read_constants(api: Path) -> list[Section]:
    sections: list[Section] = []
    for line in meaningful_lines(api / "constants.txt"):
        if line.startswith("["):
            form, kind, prefix = (line.strip("[]").split() + ["", ""])[:3]
            sections.append(Section(form, kind, prefix, []))
        else:
            row, _, variable = line.partition(":")
            name, *values = row.split()
            cells = {column: value for column, value in zip(COLUMNS, values) if value != "-"}
            by_abi = {abi: cells[column] for abi, column in ABIS.items() if column in cells}
            sections[-1].constants.append(Constant(name, by_abi, variable))
    return sections


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"(?:(out|inout) )?(\w+)(?: (\w+))?(\[\w*\])?", text)
    if not match or match[2] not in KINDS:
        raise ValueError(f"bad parameter: {text}")
    direction, kind, name, brackets = match.groups()
    return Parameter(direction or "in", kind, name or kind, brackets == "[]", (brackets or "").strip("[]"))


def parse_function(subject: str, line: str) -> Function:
    match = re.fullmatch(r"(?:(\w+) )?(\w+)\(([^)]*)\)(?: : ([\w ]+?))?(?: -> (\w+))?(?: = (.+))?", line)
    if not match or not FLAGS.issuperset((match[4] or "").split()):
        raise ValueError(f"bad function: {line}")
    result, name, parameters, flags, alias, expression = match.groups()
    return Function(subject, name, tuple(parse_parameter(text) for text in parameters.split(", ") if text),
                    frozenset((flags or "").split()), result or "int", alias, expression)


def read_functions(api: Path) -> list[Function]:
    functions = [parse_function(path.stem, line) for path in sorted(api.glob("functions/*.txt"))
                 for line in meaningful_lines(path)]
    flags = {function.name: function.flags for function in functions}
    return [replace(f, flags=f.flags | flags[f.alias]) if f.alias else f for f in functions]


def forms_of(function: Function) -> list[Symbol]:
    name, parameters = function.name, function.parameters
    if "forms" not in function.flags:
        return [Symbol(name if name.startswith("MPIX_") else f"MPI_{name}", function, parameters)]
    info, request = parse_parameter("info"), parse_parameter("out request")
    return [Symbol(f"MPI_{name}", function, parameters, "blocking"),
            Symbol(f"MPI_I{name.lower()}", function, (*parameters, request), "nonblocking"),
            Symbol(f"MPI_{name}_init", function, (*parameters, info, request), "persistent")]


def symbols_of(functions: list[Function], abi: str) -> Iterator[Symbol]:
    left_out = {"mpich": {"openmpi"}, "standard": {"openmpi", "fortran"}, "openmpi_fortran": {"tool"}}.get(abi, set())
    # Open MPI has MPI 3.1. Programs that find large counts or ABI queries by their symbols expect a later version.
    is_current = ABIS[abi] != "openmpi"
    for function in functions:
        if left_out & function.flags or function.name.startswith("Abi_") and not is_current:
            continue
        for symbol in forms_of(function):
            yield symbol
            if is_current and any(parameter.kind.large_c for parameter in function.parameters):
                yield replace(symbol, name=f"{symbol.name}_c", is_large=True)
