"""Writes an ABI's mpi.h."""
from pathlib import Path
from string import Template
from typing import Iterator

from kinds import HANDLE_CLASSES, KINDS
from tables import ABIS, Function, Parameter, Section, Symbol, symbols_of


def c_parameter(parameter: Parameter, is_large: bool) -> str:
    kind = parameter.kind
    c_type = kind.large_c if is_large and kind.large_c else kind.c
    if c_type == "...":
        return c_type
    if "{}" in c_type:
        return c_type.format(parameter.name)
    const = "const " if parameter.direction == "in" else ""
    if parameter.is_whole and not kind.by_address:
        return f"{c_type} {parameter.name}"
    # GCC warns when MPI_STATUSES_IGNORE is passed for a parameter that is written as an array.
    if parameter.is_array and not kind.by_address:
        return f"{const}{c_type} {parameter.name}[]"
    return f"{const}{c_type}* {parameter.name}"


def prototype(symbol: Symbol, prefix: str = "") -> str:
    parameters = ", ".join(c_parameter(p, symbol.is_large) for p in symbol.parameters if p.kind.c)
    return f"{KINDS[symbol.function.result].c} {prefix}{symbol.name}({parameters or 'void'})"


def definitions(sections: list[Section], abi: str) -> Iterator[str]:
    for section in sections:
        cast = f"({KINDS[section.kind].c})" if section.form == "handle" and section.kind != "keyval" else ""
        for constant in section.constants:
            if abi == "openmpi" and constant.variable:
                yield f"extern char {constant.variable}[];\n#define {constant.name} ({cast}{constant.variable})"
            elif value := constant.values.get(abi):
                yield f"#define {constant.name} " + (f"({cast}{value})" if cast or value[0] == "-" else value)
        yield ""


def c_header(api: Path, sections: list[Section], functions: list[Function], abi: str, version: str) -> str:
    prototypes = [f"{prototype(symbol, prefix)};" for prefix in ("", "P") for symbol in symbols_of(functions, abi)]
    handles = [f"typedef {f'struct ompi_{kind}*' if abi == 'openmpi' else 'int'} {KINDS[kind].c};"
               for kind in HANDLE_CLASSES if kind != "keyval"]
    types = Template((api / f"headers/{ABIS[abi]}.h.in").read_text()).substitute(handles="\n".join(handles))
    return Template((api / "headers/mpi.h.in").read_text()).substitute(
        version=version, types=types,
        constants="\n".join(definitions(sections, abi)), prototypes="\n".join(prototypes))
