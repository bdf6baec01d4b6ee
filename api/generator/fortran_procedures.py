"""The table's functions as Fortran sees them. Nearly all of that follows from a parameter's C type and its name."""
import re
from dataclasses import dataclass
from typing import Iterator

from tables import Function, Parameter, Symbol, symbols_of

ONLY_IN_C = re.compile(r"MPI_T_.*|MPIX_(?!Comm_).*|.*_(c2f|f2c|toint|fromint|c2f08|f082c|f2f08|f082f)")
# Fortran has a default INTEGER for their addresses and attributes, and mpi_f08 does not have them.
OF_MPI_1 = {f"MPI_{name}" for name in """Address Attr_delete Attr_get Attr_put Errhandler_create Errhandler_get
    Errhandler_set Keyval_create Keyval_free Type_extent Type_hindexed Type_hvector Type_lb Type_struct
    Type_ub""".split()}
WITHOUT_COMMAND_LINE = {"MPI_Init", "MPI_Init_thread", "MPI_Info_create_env"}
# What a void* stands for, if not for a buffer.
VOID_POINTERS = {"extra_state": "MPI_Aint", "attribute_val": "MPI_Aint", "baseptr": "pointer", "buffer_addr": "pointer",
                 "logical_true": "logical", "logical_false": "logical"}
HANDLES = [f"MPI_{name}" for name in "Comm Datatype Errhandler File Group Info Message Op Request Session Win".split()]

# The three sets of procedures, by the ending that the standard gives their names.
CLASSIC = ""  # mpif.h and the mpi module
F08 = "_f08"  # mpi_f08; buffers are addresses
F08_WITH_SECTIONS = "_f08ts"  # mpi_f08; buffers are array descriptors


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    type: str  # buffer, pointer, logical, absent, or else the C type of one element
    is_array: bool
    is_narrow: bool  # an int where C has an MPI_Aint
    direction: str

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def is_procedure(self) -> bool:
        return "_function" in self.type


@dataclass(frozen=True)
class Procedure:
    symbol: Symbol
    binding: str
    arguments: tuple[Argument, ...]  # one for each of C's
    is_mpichs: bool

    @property
    def name(self) -> str:
        return self.symbol.name + self.binding

    @property
    def present(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.type != "absent"]

    @property
    def is_subroutine(self) -> bool:
        return self.symbol.function.result == "int"

    @property
    def has_ierror(self) -> bool:
        if self.symbol.name == "MPI_Pcontrol":
            return self.is_mpichs and self.binding != CLASSIC
        return self.is_subroutine


def argument_for(parameter: Parameter, symbol: Symbol) -> Argument:
    kind, name = parameter.kind, parameter.name
    c_type = kind.large_c if symbol.is_large and kind.large_c else kind.c
    element = re.split(r"[* ]", c_type.removeprefix("const "))[0]
    if element == "..." or symbol.name in WITHOUT_COMMAND_LINE and name in ("argc", "argv"):
        element = "absent"
    elif element == "void":
        element = VOID_POINTERS.get(name, "buffer")
    elif parameter.kind_name == "logical":
        element = "logical"
    is_narrow = element == "MPI_Aint" and symbol.name in OF_MPI_1
    # Where the standard's Fortran differs from what C's prototype suggests.
    direction = {"MPI_Cancel request": "in", "MPI_Abi_get_fortran_booleans logical_true": "out",
                 "MPI_Abi_get_fortran_booleans logical_false": "out"}.get(f"{symbol.name} {name}", parameter.direction)
    is_array = parameter.is_array or "{}" in c_type
    return Argument(parameter, "int" if is_narrow else element, is_array, is_narrow, direction)


def procedures_of(functions: list[Function], abi: str) -> Iterator[Procedure]:
    is_mpichs = abi == "mpich"
    for symbol in symbols_of(functions, abi):
        if ONLY_IN_C.fullmatch(symbol.name):
            continue
        arguments = tuple(argument_for(parameter, symbol) for parameter in symbol.parameters if parameter.kind.c)
        if not symbol.name.endswith("_c"):
            yield Procedure(symbol, CLASSIC, arguments, is_mpichs)
        if symbol.name not in OF_MPI_1:
            yield Procedure(symbol, F08, arguments, is_mpichs)
            if is_mpichs and any(argument.type == "buffer" for argument in arguments):
                yield Procedure(symbol, F08_WITH_SECTIONS, arguments, is_mpichs)


def has_c_pointer_form(procedure: Procedure) -> bool:
    """Whether the mpi module also has it with a TYPE(C_PTR), under a name that ends in _cptr."""
    return procedure.binding == CLASSIC and any(argument.name == "baseptr" for argument in procedure.arguments)
