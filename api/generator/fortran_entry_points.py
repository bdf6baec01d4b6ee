"""Writes the Fortran procedures. Each converts its arguments with src/abi/fortran/ and calls the C function."""
from dataclasses import dataclass, replace
from typing import Iterator, Optional

from c_header import prototype
from entry_points import HANDLER_OWNERS, body
from fortran_procedures import CLASSIC, F08_WITH_SECTIONS, OF_MPI_1, Argument, Procedure, has_c_pointer_form
from kinds import KINDS, Kind
from tables import Parameter, Symbol

# In callbacks.hpp.
WITH_OWN_CALLBACKS = {"MPI_Grequest_start", "MPI_Register_datarep", "MPI_Register_datarep_c"}
CPP_TYPES = {"buffer": "void", "pointer": "void*", "logical": "int", "MPI_File": "int"}


def spellings(name: str) -> list[str]:
    """How compilers and their flags spell an external procedure."""
    return [name.lower() + "_", name.lower(), name.lower() + "__", name.upper()]


def aliases(target: str, symbols: list[str]) -> Iterator[str]:
    for symbol in symbols:
        yield f'[[gnu::weak, gnu::alias("{target}")]] void as_{symbol}() asm("{symbol}");'


def symbols_for(procedure: Procedure) -> list[str]:
    prefixes = ["MPI", "PMPI"]
    if procedure.is_mpichs and procedure.binding != CLASSIC:
        prefixes.append("PMPIR")  # its own profiling name
    elif not procedure.is_mpichs and procedure.symbol.form == "persistent":
        prefixes += ["MPIX", "PMPIX"]  # Open MPI 4's
    names = [prefix + procedure.name[3:] for prefix in prefixes]
    if procedure.binding != CLASSIC:
        return [f"{name.lower()}_" for name in names]
    endings = ("", "_cptr") if has_c_pointer_form(procedure) else ("",)
    return [symbol for name in names for ending in endings for symbol in spellings(name + ending)]


@dataclass(frozen=True)
class AttributeParameter(Parameter):
    """A parameter that reaches the core through an adaptor in attributes.hpp."""
    adapted: Optional[Kind] = None

    @property
    def kind(self) -> Kind:
        return self.adapted or super().kind


def is_about_attribute_values(symbol: Symbol) -> bool:
    return any(p.name == "attribute_val" or p.kind.core == "CopyFunction" for p in symbol.parameters)


def attribute_function(symbol: Symbol) -> Symbol:
    """The C function, with Fortran's values, keys and callbacks."""
    integer = "int" if symbol.name in OF_MPI_1 else "MPI_Aint"

    def adapted(parameter: Parameter) -> Optional[Kind]:
        kind = parameter.kind
        if parameter.name == "attribute_val" and parameter.direction == "in":
            return replace(kind, c=integer, adaptor=f"AttributeNumber<{integer}>")
        if parameter.name == "attribute_val":
            return replace(kind, c=f"{integer}*", adaptor=f"AttributeNumberOut<{integer}>")
        if parameter.name == "extra_state":
            return replace(kind, c=integer, adaptor="ExtraState")
        if kind.core in ("CopyFunction", "DeleteFunction"):
            return replace(kind, c="Procedure",
                           adaptor=kind.adaptor.replace("Callback", "Procedure").replace(">", f", {integer}>"))
        return replace(kind, adaptor="AttributeKey") if kind == KINDS["keyval"] and parameter.is_whole else None

    parameters = (AttributeParameter(**vars(p), adapted=adapted(p)) for p in symbol.parameters)
    return replace(symbol, parameters=tuple(parameters))


def attribute_symbols(procedures: list[Procedure]) -> list[Symbol]:
    return [attribute_function(p.symbol) for p in procedures
            if p.binding == CLASSIC and is_about_attribute_values(p.symbol)]


def attribute_functions(procedures: list[Procedure]) -> str:
    functions = (f"{prototype(s, 'fortran_')} {{\n  return {body(s)};\n}}" for s in attribute_symbols(procedures))
    return "\n".join(['#include "abi/fortran/attributes.hpp"', '#include "abi/guard.hpp"', '#include "mpi/calls.hpp"',
                      "namespace weft::fortran {", *functions, "}"])


def callee(symbol: Symbol) -> str:
    """C's MPI_ names, as with MPICH, so that a profiler which wraps only those sees Fortran's calls too."""
    if is_about_attribute_values(symbol):
        return f"fortran_{symbol.name}"
    return symbol.name[4:].lower() if symbol.name in WITH_OWN_CALLBACKS else symbol.name


def text_for_c(argument: Argument) -> str:
    name = argument.name
    if argument.direction == "out":
        return f"TextOut({name}, {name}_length)"
    if argument.is_array:
        lists = "commands" if name == "array_of_commands" else "arguments"
        return f"TextLists::{lists}({name}, {name}_length, {'1' if name == 'argv' else '*count'}, *root, *comm)"
    stripped = "both_ends" if name in ("key", "value", "command") else "trailing"
    return f"TextIn({name}, {name}_length, Blanks::{stripped})"


def for_c(argument: Argument, procedure: Procedure) -> str:
    """The expression that converts an argument for the C function."""
    name, is_value = argument.name, argument.parameter.direction == "in" and not argument.is_array
    if argument.type == "absent":
        return "{}"
    if argument.type == "char":
        return text_for_c(argument)
    if argument.type == "buffer":
        return f"fortran::{'attached_buffer' if 'attach' in procedure.name else 'buffer'}({name})"
    if argument.is_procedure:
        is_for_c = callee(procedure.symbol) == procedure.symbol.name
        return f"reinterpret_cast<{argument.type}*>({name})" if is_for_c else name
    if argument.parameter.kind_name == "logical" and argument.direction == "in":
        count = "dimensions_of(*comm)" if name == "remain_dims" else "*ndims"
        return f"truths({name}, {count}).data()" if argument.is_array else f"is_true_in_fortran(*{name})"
    if argument.type == "MPI_Status":
        return f"statuses({name})"
    if argument.type == "MPI_File":
        file = "MPI_FILE_NULL" if argument.direction == "out" else f"PMPI_File_f2c(*{name})"
        return file if is_value else f"FileOut({name}, {file})"
    if argument.parameter.kind_name == "index":
        return f"IndicesOut({name}, outcount)" if argument.is_array else f"IndexOut({name})"
    if argument.is_narrow and name != "attribute_val" and not is_value:
        return f"widened({name}, *count).data()" if argument.is_array else f"NarrowOut({name})"
    if name.endswith("weights"):
        return f"fortran::weights({name})"
    if name == "valuelen" and is_value:
        return "at_most(*valuelen, value_length)"
    return {"buflen": "TextRoom(buflen, value_length, flag)", "pset_len": "TextRoom(pset_len, pset_name_length)",
            "buffer_addr": "DetachedBuffer()" if procedure.binding == CLASSIC else "DetachedBuffer(buffer_addr)",
            "array_of_errcodes": f"error_codes({name})", "ranges": "reinterpret_cast<int (*)[3]>(ranges)",
            "logical_true": name, "logical_false": name}.get(name, f"*{name}" if is_value else name)


def section_for_c(index: int, procedure: Procedure) -> dict[str, str]:
    """For the buffer at `index`: the arguments that it replaces, and under "" the call that makes `NAME_c`."""
    buffer, *later = procedure.arguments[index:]
    name, function = buffer.name, procedure.symbol.function.name
    partitions = later.pop(0).name if later and later[0].name == "partitions" else None
    is_shared = procedure.symbol.form and function != "Bcast" or function == "Reduce_local"
    if not is_shared and len(later) > 1 and later[0].name.endswith("count") and later[1].type == "MPI_Datatype":
        count, datatype = later[0].name, later[1].name
        return {"": f"buffers.described({name}, *{count}, *{datatype}{f', *{partitions}' if partitions else ''})",
                name: f"{name}_c.address", count: f"{name}_c.count", datatype: f"{name}_c.datatype"}
    if name == "location" or function.endswith("_end"):
        return {name: f"buffer({name}->first)"}
    if name in ("base", "buffer"):
        return {"": f"buffers.lent({name})", name: f"attached_buffer({name}_c)"}
    if name.endswith("_addr"):
        return {"": f"buffers.single({name}, *datatype)", name: f"{name}_c"}
    return {"": f"buffers.{'readable' if buffer.direction == 'in' else 'writable'}({name})", name: f"{name}_c"}


def statements(procedure: Procedure) -> Iterator[str]:
    converted = {a.name: for_c(a, procedure) for a in procedure.arguments if a.name != "varargs"}
    has_sections = procedure.binding == F08_WITH_SECTIONS
    if has_sections:
        owners = [a for a in procedure.arguments if a.parameter.kind_name in HANDLER_OWNERS and a.direction != "out"]
        owner = f"Owner::{owners[0].parameter.kind_name}, *{owners[0].name}" if owners else ""
        yield f'Buffers buffers("{procedure.symbol.name}", {{{owner}}});'
        for index, argument in enumerate(procedure.arguments):
            if argument.type == "buffer":
                converted |= section_for_c(index, procedure)
                if "" in converted:
                    yield f"const auto {argument.name}_c = {converted.pop('')};"
    call = f"{callee(procedure.symbol)}({', '.join(converted.values())})"
    if has_sections:
        call = f"buffers.finish(buffers.are_valid() ? {call} : 0{', request' * ('request' in converted)})"
    if procedure.has_ierror:
        call = f"report(ierror, {call})"
    yield f"{call};" if procedure.is_subroutine else f"return {call};"


def definition(procedure: Procedure) -> str:
    """With NAME for its name."""
    types = CPP_TYPES | ({"buffer": "const Descriptor"} if procedure.binding == F08_WITH_SECTIONS else {})
    parameters = [f"Procedure {a.name}" if a.is_procedure else f"{types.get(a.type, a.type)}* {a.name}"
                  for a in procedure.present]
    parameters += ["int* ierror"] * procedure.has_ierror
    parameters += [f"Length {a.name}_length" for a in procedure.present if a.type == "char"]
    result = "void" if procedure.is_subroutine else KINDS[procedure.symbol.function.result].c
    return f"{result} NAME({', '.join(parameters)}) {{\n  " + "\n  ".join(statements(procedure)) + "\n}"


def entry_points(procedures: list[Procedure]) -> Iterator[str]:
    # Most of mpi_f08's procedures are the classic ones under another name.
    sharing: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        sharing.setdefault(definition(procedure), []).append(procedure)
    for text, group in sharing.items():
        target = f"weft_{group[0].name}"
        yield text.replace("NAME", target, 1)
        yield from aliases(target, [symbol for procedure in group for symbol in symbols_for(procedure)])
