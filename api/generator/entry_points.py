"""Writes an ABI's C functions, and the values that its adaptors convert."""
from typing import Iterator

from c_header import prototype
from kinds import ENUMS, HANDLE_CLASSES, KINDS
from tables import Function, Parameter, Section, Symbol, symbols_of

HANDLER_OWNERS = ("comm", "win", "file", "session")


def argument(parameter: Parameter, symbol: Symbol) -> str:
    """The expression that converts a C parameter for the core."""
    kind, name = parameter.kind, parameter.name
    if not kind.c:
        return {"large": str(symbol.is_large).lower(), "abi": "this_abi"}[parameter.kind_name]
    if parameter.kind_name == "string" and parameter.direction == "out":
        return f'TextOut::from_c({name}, "{name}", {parameter.capacity or "SIZE_MAX"})'
    if parameter.is_whole:
        value = f'required({name}, "{name}")' if kind.required else name
        return f"{kind.adaptor}::from_c({'*' if kind.by_address else ''}{value})"
    wrapper = f"{parameter.direction}_array" if parameter.is_array else parameter.direction
    if "optional" in symbol.function.flags and not parameter.is_array:
        wrapper = f"optional_{wrapper}"
    return f'{wrapper}<{kind.adaptor}>({name}, "{name}")'


def quick_attempt(symbol: Symbol) -> str:
    """A quick path takes objects as pointers, which are null for any other handle, and results as they are."""
    statements, arguments = [], ["process()"]
    first_of_kind: dict[str, str] = {}
    for parameter in symbol.parameters:
        name, adaptor = parameter.name, parameter.kind.adaptor
        if not parameter.is_whole:
            arguments.append(f"direct<{adaptor}>({name})")
        elif parameter.kind_name in HANDLE_CLASSES:
            # Two handles of one kind are mostly the same.
            first = first_of_kind.setdefault(parameter.kind_name, name)
            reuse = f"{name} == {first} ? {first}_object : " if first != name else ""
            statements.append(f"auto* const {name}_object = {reuse}{adaptor}::pointer_to({name});")
            arguments.append(f"{name}_object")
        else:
            arguments.append(argument(parameter, symbol))
    return " ".join([*statements, f"return quick::{symbol.function.core_name}({', '.join(arguments)});"])


def core_call(symbol: Symbol) -> str:
    count = len(symbol.function.parameters)
    arguments = ["process()"] + [argument(p, symbol) for p in symbol.parameters[:count] if p.kind.core]
    if symbol.form:
        arguments.append(f"Form::{symbol.form}({', '.join(argument(p, symbol) for p in symbol.parameters[count:])})")
    return f"call::{symbol.function.core_name}({', '.join(arguments)})"


def owner(symbol: Symbol) -> str:
    """The expression that finds the object whose error handler applies."""
    if symbol.name.startswith(("MPI_File_", "MPI_Register_datarep")):
        files = [p.name for p in symbol.parameters if p.kind_name == "file" and p.direction != "out"]
        return f"file_or_null_file(process(), {f'owner<File>({files[0]})' if files else 'no_owner'})"
    for parameter in symbol.parameters:
        if parameter.kind_name in HANDLER_OWNERS and parameter.direction != "out":
            return f"owner<{HANDLE_CLASSES[parameter.kind_name]}>({parameter.name})"
    # A function that makes an object out of nothing is given the handler.
    given = [p.name for p in symbol.parameters if p.kind_name == "errhandler" and p.direction == "in"]
    return f"owner<ErrorHandler>({given[0]})" if given else "no_owner"


def is_quick(symbol: Symbol) -> bool:
    return "quick" in symbol.function.flags and symbol.form not in ("nonblocking", "persistent")


def body(symbol: Symbol) -> str:
    flags = symbol.function.flags
    if symbol.function.expression:
        return symbol.function.expression
    if "missing" in flags:
        return f'missing("{symbol.name}", {owner(symbol)})'
    if "tool" in flags:
        return f"tool_guard([=] {{ {core_call(symbol)}; }})"
    when = "When::anytime" if "anytime" in flags else "When::running"
    work = core_call(symbol)
    if is_quick(symbol):
        work = f"if (!in_line([=] {{ {quick_attempt(symbol)} }})) decline(), out_of_line([=] {{ {work}; }})"
    return f'guard<{when}>("{symbol.name}", [=] {{ return {owner(symbol)}; }}, [=] {{ {work}; }})'


def measurement(symbol: Symbol) -> str:
    """The statement that profiles a function, if it is one that can take time."""
    if not body(symbol).startswith("guard"):
        return ""
    arguments = "".join(f", {p.name}" for p in symbol.parameters if p.kind.c)
    call = f'measured<P{symbol.name}>("{symbol.name}", weft::profile::caller(){arguments})'
    return f"  if (is_to_be_measured()) [[unlikely]] return {call};\n"


def entry_points(functions: list[Function], abi: str) -> str:
    headers = ["abi/callbacks", "abi/guard", "abi/infallible", "abi/tools", "mpi/calls", "mpi/quick/collectives",
               "mpi/quick/messages", "mpi/quick/windows"]
    lines = [*(f'#include "{header}.hpp"' for header in headers), "", "using namespace weft::abi;", "", 'extern "C" {']
    for symbol in symbols_of(functions, abi):
        lines.append(f"{prototype(symbol, 'P')} {{\n{measurement(symbol)}  return {body(symbol)};\n}}")
        lines.append(f'[[gnu::weak, gnu::alias("P{symbol.name}")]] {prototype(symbol)};\n')
        # In Open MPI 4 the persistent collectives are an extension.
        if abi == "openmpi" and symbol.form == "persistent":
            name = symbol.name[4:]
            lines.append(f'[[gnu::weak, gnu::alias("PMPI_{name}")]] decltype(PMPI_{name}) MPIX_{name}, PMPIX_{name};')
    return "\n".join(lines + ["}"])


def value_definitions(sections: list[Section], abi: str) -> Iterator[str]:
    for section in sections:
        if section.form == "handle":
            values = ", ".join(f"{c.values[abi]}u" if abi in c.values else "absent" for c in section.constants)
            yield (f"template <> struct HandleValues<mpi::{HANDLE_CLASSES[section.kind]}> {{\n"
                   f"  using C = {KINDS[section.kind].c};\n  static constexpr std::array all{{{values}}};")
            if abi == "openmpi" and section.kind != "keyval":
                variables = ", ".join(constant.variable or "nullptr" for constant in section.constants)
                yield f"  static constexpr std::array<char*, all.size()> variables{{{variables}}};"
            yield "};"
        elif section.form == "enum":
            names = ", ".join(c.name for c in section.constants if abi in c.values or not c.values)
            yield (f"template <> struct EnumValues<mpi::{ENUMS[section.kind]}> {{\n"
                   f'  static constexpr const char* what = "{section.kind.replace("_", " ")}";\n'
                   f"  static constexpr std::array all{{{names}}};\n}};")
        elif section.form == "error_classes":
            pairs = ", ".join(f"std::pair{{ErrorClass::{c.name.split('_', 1)[1].removeprefix('ERR_').lower()}, "
                              f"{c.name}}}" for c in section.constants)
            yield f"inline constexpr std::array error_classes{{{pairs}}};"


def abi_values(sections: list[Section], abi: str) -> str:
    return "\n".join([
        "#pragma once", "#include <mpi.h>", "#include <array>", "#include <utility>", '#include "base/error.hpp"',
        '#include "mpi/constants.hpp"', "namespace weft::abi {",
        "// A predefined object that this ABI does not name.", "inline constexpr unsigned absent = 1u << 31;",
        "// The null handle, then the predefined objects in the order of their indices. Where C's handles are the",
        "// addresses of `variables`, the numbers in `all` are Fortran's.",
        "template <class T> struct HandleValues;", "// In the order of the enumerators.",
        "template <class E> struct EnumValues;", *value_definitions(sections, abi), "}"])
