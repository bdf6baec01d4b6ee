"""Reads api/constants.txt and api/functions/*.txt. api/README.md describes their form."""
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator, Optional

from kinds import KINDS, Kind

ABIS = ("mpich", "standard")
FLAGS = {"missing", "tool", "optional", "anytime", "forms", "quick", "mpich"}


@dataclass(frozen=True)
class Constant:
    name: str
    values: dict[str, str]  # by ABI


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
            name, *values = line.split()
            sections[-1].constants.append(Constant(name, {a: v for a, v in zip(ABIS, values) if v != "-"}))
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
    for function in functions:
        if "mpich" in function.flags and abi != "mpich":
            continue
        for symbol in forms_of(function):
            yield symbol
            if any(parameter.kind.large_c for parameter in function.parameters):
                yield replace(symbol, name=f"{symbol.name}_c", is_large=True)
