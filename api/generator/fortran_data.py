"""The kinds of symbol that gfortran makes of a module, for the libraries that stand in for one."""
from typing import Callable, Iterator

from fortran_constants import FortranConstant
from fortran_entry_points import aliases
from fortran_procedures import HANDLES


def forwarding(name: str, parameters: str, statement: str, symbols: list[str], result: str = "void") -> Iterator[str]:
    yield f"{result} weft_{name}({parameters}) {{ {statement} }}"
    yield from aliases(f"weft_{name}", symbols)


def comparisons(symbols_for: Callable[[str, bool], list[str]]) -> Iterator[str]:
    """`symbols_for` is given a kind of handle, and whether the operator is ==."""
    for name, operator in (("eq", "=="), ("neq", "!=")):
        symbols = [symbol for handle in HANDLES for symbol in symbols_for(handle[4:].lower(), name == "eq")]
        yield from forwarding(name, "int* left, int* right", f"return *left {operator} *right;", symbols, "int")


def size_procedure(name: str, size: int, symbols: list[str]) -> Iterator[str]:
    """One of those behind MPI_Sizeof."""
    return forwarding(f"size_{name}", "void*, int* size, int* ierror", f"*size = {size}, report(ierror, MPI_SUCCESS);",
                      symbols)


def handle_variable(symbol: str, constant: FortranConstant) -> str:
    return f'extern const int as_{symbol} asm("{symbol}") = {constant.value};'


def type_records(module: str, defining_module: str, types: list[str]) -> Iterator[str]:
    for derived in types:
        name = f"{defining_module}_{derived.capitalize()}"
        c_type = "MPI_Status" if derived == "MPI_Status" else "int" if derived in HANDLES else "void*"
        yield f'{c_type} default{name} asm("__{module}_MOD___def_init_{name}");'
        yield from forwarding(f"copy{name}", "const void* from, void* to", f"std::memcpy(to, from, sizeof({c_type}));",
                              [f"__{module}_MOD___copy_{name}"])
        yield (f'TypeRecord record{name} asm("__{module}_MOD___vtab_{name}")'
               f'{{type_hash("{name}"), sizeof({c_type}), nullptr, &default{name}, weft_copy{name}}};')
