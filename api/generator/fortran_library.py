"""Writes a Fortran library: its procedures, and the symbols that gfortran expects of that ABI's modules."""
from typing import Iterator

from c_header import prototype
from fortran_constants import fortran_constants
from fortran_data import comparisons, forwarding, handle_variable, size_procedure, type_records
from fortran_entry_points import attribute_symbols, entry_points, spellings
from fortran_modules import COMPARISONS, SIZED_TYPES
from fortran_procedures import HANDLES, Procedure
from open_mpi import open_mpi_module_symbols
from tables import Section

TYPES = "__mpi_f08_types_MOD_"
# MPICH's mpi module has its own MPI_Sizeof, for a scalar and a vector of each of these.
CLASSIC_SIZES = {"ch1": 1, "cx8": 8, "cx16": 16, "i1": 1, "i2": 2, "i4": 4, "i8": 8, "l4": 4, "r4": 4, "r8": 8}


def callback_symbols(*names: str) -> list[str]:
    classic = [symbol for name in names for prefix in ("mpi_", "pmpi_") for symbol in spellings(prefix + name)]
    return classic + [f"__mpi_f08_callbacks_MOD_mpi_{name}" for name in names]


def predefined_callbacks() -> Iterator[str]:
    def of_each_owner(action: str) -> list[str]:
        return [f"{owner}_{action}" for owner in ("comm", "type", "win")]

    for integer, names in (("int", ["dup_fn"]), ("MPI_Aint", of_each_owner("dup_fn"))):
        yield from forwarding(f"duplicate_{integer}", f"int*, int*, void*, {integer}* in, {integer}* out, int* flag, "
                              "int* ierror", "*out = *in, *flag = 1, *ierror = MPI_SUCCESS;", callback_symbols(*names))
    yield from forwarding("copy_nothing", "int*, int*, void*, void*, void*, int* flag, int* ierror",
                          "*flag = 0, *ierror = MPI_SUCCESS;",
                          callback_symbols("null_copy_fn", *of_each_owner("null_copy_fn")))
    yield from forwarding("delete_nothing", "int*, int*, void*, void*, int* ierror", "*ierror = MPI_SUCCESS;",
                          callback_symbols("null_delete_fn", *of_each_owner("null_delete_fn")))
    yield from forwarding("convert_nothing", "", "", callback_symbols("conversion_fn_null", "conversion_fn_null_c"))


def other_procedures(abi: str) -> Iterator[str]:
    # A status has the same bytes as an array and as a derived type.
    names = [f"{p}mpi_status_{way}" for p in ("", "p") for way in ("f2f08", "f082f")]
    symbols = [TYPES + name for name in names]
    if abi != "mpich":
        symbols = [symbol for name in names for symbol in (*spellings(name), f"{name}_f08_")]
    yield from forwarding("copy_status", "MPI_Status* from, MPI_Status* to, int* ierror",
                          "*to = *from, report(ierror, MPI_SUCCESS);", symbols)
    # It is enough that the caller's compiler cannot see that this does nothing.
    yield from forwarding("sync_reg", "", "", [symbol for name in ("mpi_f_sync_reg", "pmpi_f_sync_reg")
                                               for symbol in (*spellings(name), f"{name}_f08_", f"{name}_f08ts_")])


def mpich_module_symbols(sections: list[Section]) -> Iterator[str]:
    def comparison_symbols(kind: str, is_equal: bool) -> list[str]:
        relation = "eq" if is_equal else "neq"
        return [f"__mpi_constants_MOD_{kind}{relation}",
                *(f"{TYPES}mpi_{kind}_{form.format(relation)}" for form in COMPARISONS)]

    yield from comparisons(comparison_symbols)
    for size in sorted({size for _, size in SIZED_TYPES.values()}):
        symbols = [f"{TYPES}mpi_sizeof_{name}" for name, (_, of_type) in SIZED_TYPES.items() if of_type == size]
        symbols += [f"__mpi_sizeofs_MOD_mpi_sizeof_{name}{shape}" for name, of_type in CLASSIC_SIZES.items()
                    for shape in ("", "v") if of_type == size]
        yield from size_procedure(str(size), size, symbols)
    for constant in fortran_constants(sections):
        if constant.handle:
            yield handle_variable(f"__mpi_f08_compile_constants_MOD_{constant.name.lower()}", constant)
    for module in ("mpi_f08_types", "mpi_constants"):
        yield from type_records(module, module, [*HANDLES, "MPI_Status"])
    # A program that uses MPICH's mpi_f08 takes even these from it.
    yield from type_records("mpi_c_interface_types", "__iso_c_binding", ["C_ptr", "C_funptr"])


def fortran_library(sections: list[Section], procedures: list[Procedure], abi: str) -> str:
    module_symbols = mpich_module_symbols if abi == "mpich" else open_mpi_module_symbols
    headers = [f'#include "abi/fortran/{name}.hpp"' for name in ("arguments", "buffers", "callbacks", "type_record")]
    return "\n".join([
        "#include <cstring>", *headers, "// An alias is only a name, so all are declared alike.",
        '#pragma GCC diagnostic ignored "-Wattribute-alias"', "namespace weft::fortran {",
        *(f"{prototype(symbol, 'fortran_')};" for symbol in attribute_symbols(procedures)), 'extern "C" {',
        *entry_points(procedures), *predefined_callbacks(), *other_procedures(abi), *module_symbols(sections),
        "}", "}"])
