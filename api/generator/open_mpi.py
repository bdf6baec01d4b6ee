"""Writes what Open MPI's libraries export besides MPI's functions."""
from typing import Iterator

from fortran_constants import FortranConstant, fortran_constants
from fortran_data import comparisons, handle_variable, size_procedure, type_records
from fortran_modules import SIZED_TYPES
from fortran_procedures import HANDLES
from tables import Section

# A program may have its own copy of a variable, which the loader fills from this one. So the sizes must agree.
BYTES = {"comm": 512, "datatype": 512, "win": 512, "session": 512, "group": 256, "info": 256, "request": 256,
         "message": 256, "errhandler": 1024, "file": 1536, "op": 2048}
# Datatypes that are not the standard's. Programs that name them load, and get MPI_ERR_TYPE if they use them.
UNKNOWN_TYPES = "2cplex 2dblcplex ldblcplex c_short_float_complex cxx_sfltcplex".split()
OWN_CONSTANTS = [FortranConstant(f"MPI_{name}", value, "MPI_Datatype")
                 for name, value in (("2COMPLEX", 26), ("2DOUBLE_COMPLEX", 27), ("CXX_COMPLEX", 55))]


def handle_variables(sections: list[Section]) -> str:
    sizes = {c.variable: BYTES[section.kind] for section in sections for c in section.constants if c.variable}
    sizes |= {f"ompi_mpi_{name}": BYTES["datatype"] for name in UNKNOWN_TYPES}
    return "\n".join(f"alignas(16) char {name}[{size}];" for name, size in sizes.items())


def open_mpi_module_symbols(sections: list[Section]) -> Iterator[str]:
    """Version 5 has moved the types from the first of these modules to the second."""
    modules = ("mpi_f08_types", "mpi_types")
    yield from comparisons(lambda kind, is_equal: [f"__{module}_MOD_ompi_{kind}_op_{'eq' if is_equal else 'ne'}"
                                                   for module in modules])
    for name, (_, size) in SIZED_TYPES.items():
        symbols = [f"{prefix}_sizeof_{name.removeprefix('x')}_{shape}_" for prefix in ("mpi", "pmpi")
                   for shape in ("scalar", *(f"r{rank}" for rank in range(1, 16)))]
        yield from size_procedure(name, size, symbols)
    for constant in (*fortran_constants(sections, "openmpi"), *OWN_CONSTANTS):
        if constant.handle:
            name = constant.name.lower()
            yield handle_variable(f"__mpi_f08_types_MOD_{name}", constant)
            yield handle_variable(f"ompi_f08_{name.removesuffix('_t')}", constant)
    for module in modules:
        yield from type_records(module, module, [*HANDLES, "MPI_Status"])
    yield from type_records("mpi_f08_types", "__iso_c_binding", ["C_ptr", "C_funptr"])
