"""Writes what the core sees of the tables: its enums, its predefined objects' names and the functions it defines."""
from typing import Iterator

from kinds import ENUMS, HANDLE_CLASSES
from tables import Function, Parameter, Section

WRAPPERS = {("in", True): "Array", ("out", True): "OutArray", ("inout", True): "InOutArray",
            ("out", False): "Out", ("inout", False): "InOut"}


def enumerator(name: str, prefix: str) -> str:
    word = name.removeprefix("O").removeprefix(prefix).removeprefix("MPI_").lower()
    return "structure" if word == "struct" else word


def constant_definitions(sections: list[Section]) -> Iterator[str]:
    handles = [section for section in sections if section.form == "handle"]
    yield f"enum class ObjectKind {{ {', '.join(section.kind for section in handles)} }};"
    yield f"inline constexpr int object_kind_count = {len(handles)};"
    yield "// `names` holds the null handle's, then those of the predefined objects in the order of their indices."
    yield "template <class T> struct ObjectTraits;"
    for section in handles:
        names = ", ".join(f'"{constant.name}"' for constant in section.constants)
        yield (f"class {HANDLE_CLASSES[section.kind]};\n"
               f"template <> struct ObjectTraits<{HANDLE_CLASSES[section.kind]}> {{\n"
               f"  static constexpr ObjectKind kind = ObjectKind::{section.kind};\n"
               f"  static constexpr std::array names{{{names}}};\n}};")
    yield f"using ObjectClasses = std::tuple<{', '.join(HANDLE_CLASSES[section.kind] + '*' for section in handles)}>;"
    for section in sections:
        if section.form == "enum":
            words = ", ".join(enumerator(constant.name, section.prefix) for constant in section.constants)
            yield f"enum class {ENUMS[section.kind]} {{ {words} }};"


def core_constants(sections: list[Section]) -> str:
    return "\n".join(["#pragma once", "#include <array>", "#include <tuple>", "namespace weft::mpi {",
                      *constant_definitions(sections), "}"])


def core_parameter(parameter: Parameter) -> str:
    core = parameter.kind.core
    if core.endswith("Function") or core == "Status" and parameter.is_whole:
        core = f"const {core}&"
    elif not parameter.is_whole:
        core = f"{WRAPPERS[parameter.direction, parameter.is_array]}<{core}>"
    return f"{core} {parameter.name}"


def declaration(function: Function) -> str:
    parameters = ["Process& process"] + [core_parameter(p) for p in function.parameters if p.kind.core]
    if "forms" in function.flags:
        parameters.append("const Form& form")
    return f"void {function.core_name}({', '.join(parameters)});"


def core_calls(functions: list[Function]) -> str:
    built = [f for f in functions if not (f.alias or f.expression or "missing" in f.flags)]
    return "\n".join(["#pragma once", '#include "mpi/arguments.hpp"', '#include "mpi/process.hpp"',
                      "namespace weft::mpi::call {", *map(declaration, built), "}"])
