"""The constants as Fortran has them, and mpif.h."""
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Iterator

from kinds import KINDS
from tables import Section

SYNONYMS = {"MPI_LONG_LONG_INT": "MPI_LONG_LONG", "MPI_C_FLOAT_COMPLEX": "MPI_C_COMPLEX"}
# Where C describes a Fortran status, which Fortran counts from 1.
STATUS_INDICES = ("MPI_F_SOURCE", "MPI_F_TAG", "MPI_F_ERROR")
INTEGER_KINDS = {"MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_COUNT_KIND": 8, "MPI_OFFSET_KIND": 8}
# Parts of mpif.h and of the mpi module start here, which suits both source forms.
MARGIN = " " * 6


@dataclass(frozen=True)
class FortranConstant:
    name: str
    value: int
    handle: str = ""  # its type in mpi_f08, unless that is an integer


def fortran_constants(sections: list[Section], abi: str = "mpich") -> Iterator[FortranConstant]:
    yield from (FortranConstant(name, kind) for name, kind in INTEGER_KINDS.items())
    for section in sections:
        is_key = section.kind == "keyval"
        handle = KINDS[section.kind].c if section.form == "handle" and not is_key else ""
        for constant in section.constants:
            name = constant.name
            if abi not in constant.values or name.startswith("MPI_T_"):
                continue
            value = (int(constant.values[abi], 0) + 2**31) % 2**32 - 2**31
            if name.startswith("MPI_MAX_"):
                value -= 1  # there is no terminator
            elif name in STATUS_INDICES or abi == "mpich" and is_key and constant is not section.constants[0]:
                value += 1  # for the keys, because MPICH has it so
            yield FortranConstant(name.replace("MPI_F_", "MPI_"), value, handle)
            if name in SYNONYMS:
                yield FortranConstant(SYNONYMS[name], value, handle)


def classic_declarations(api: Path, sections: list[Section]) -> str:
    """What mpif.h and the mpi module share."""
    lines = [f"{MARGIN}INTEGER {c.name}\n{MARGIN}PARAMETER ({c.name}={c.value})" for c in fortran_constants(sections)]
    return Template((api / "headers/fortran_classic.in").read_text()).substitute(constants="\n".join(lines))


def mpif_h(api: Path, sections: list[Section]) -> str:
    results = {"WTIME": "REAL", "WTICK": "REAL", "AINT_ADD": "INTEGER", "AINT_DIFF": "INTEGER"}
    functions = [f"{MARGIN}{words} MPI_{name}, PMPI_{name}" for name, result in results.items()
                 for words in (f"{result}(KIND=8)", "EXTERNAL")]
    return classic_declarations(api, sections) + "\n".join(functions)
