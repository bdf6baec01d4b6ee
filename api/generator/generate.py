"""Usage: generate.py BUILD_FOLDER VERSION. Writes everything that is made from the binding tables."""
import sys
from pathlib import Path

from c_header import c_header
from core_headers import core_calls, core_constants
from entry_points import abi_values, entry_points
from fortran_constants import mpif_h
from fortran_entry_points import attribute_functions
from fortran_library import fortran_library
from fortran_modules import fortran_modules
from fortran_procedures import procedures_of
from open_mpi import handle_variables
from tables import ABIS, read_constants, read_functions

# The other headers are not installed.
HEADER_FOLDERS = {"mpich": "include", "standard": "include/mpi_abi"}


def main(build: Path, version: str) -> None:
    api = Path(__file__).resolve().parent.parent
    sections, functions = read_constants(api), read_functions(api)
    files = {"generated/mpi/constants.hpp": core_constants(sections), "generated/mpi/calls.hpp": core_calls(functions)}
    for abi in ABIS:
        folder = HEADER_FOLDERS.get(abi, f"generated/{abi}/include")
        files[f"{folder}/mpi.h"] = c_header(api, sections, functions, abi, version)
        files[f"generated/{abi}/abi/values.hpp"] = abi_values(sections, abi)
        files[f"generated/{abi}/entry_points.cpp"] = entry_points(functions, abi)
    files["generated/openmpi/variables.cpp"] = handle_variables(sections)
    procedures = {abi: list(procedures_of(functions, abi)) for abi in ("mpich", "openmpi_fortran")}
    for abi, of_abi in procedures.items():
        files[f"generated/{abi}/fortran/entry_points.cpp"] = fortran_library(sections, of_abi, abi)
        files[f"generated/{abi}/fortran/attribute_functions.cpp"] = attribute_functions(of_abi)
    fortran_files = {"include/mpif.h": mpif_h(api, sections),
                     "share/weft/mpi.F90": fortran_modules(api, sections, procedures["mpich"])}
    for name, text in (files | fortran_files).items():
        comment = "! {}" if name in fortran_files else "/* {} */"
        path, text = build / name, comment.format("Generated from Weft's binding tables.") + f"\n{text.rstrip()}\n"
        # An unchanged file keeps its time stamp, so that nothing is compiled again.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
