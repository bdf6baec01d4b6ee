"""Writes the source of the mpi and mpi_f08 modules, one file for every compiler."""
from dataclasses import replace
from pathlib import Path
from string import Template
from textwrap import indent, wrap
from typing import Iterable, Iterator

from fortran_constants import classic_declarations, fortran_constants
from fortran_procedures import CLASSIC, F08, F08_WITH_SECTIONS, HANDLES, Argument, Procedure, has_c_pointer_form
from kinds import KINDS
from tables import Section

TYPES = {"int": "integer", "logical": "logical", "double": "real(8)", "char": "character(len=*)",
         "MPI_Aint": "integer(MPI_ADDRESS_KIND)", "MPI_Offset": "integer(MPI_OFFSET_KIND)",
         "MPI_Count": "integer(MPI_COUNT_KIND)"}
SHAPES = {"ranges": "(3, *)", "array_of_argv": "(count, *)"}
# The endings of the procedures behind == and /=, and whether each operand is a handle and not an integer.
COMPARISONS = {"{}": (True, True), "f08_{}_f": (True, False), "f_{}_f08": (False, True)}
# MPI_Sizeof's procedures, with the type and its bytes.
SIZED_TYPES = {"character": ("character", 1), "logical": ("logical", 4)} | {
    f"x{word}{bits}": (f"{name}({bits // 8})", parts * bits // 8)
    for word, name, parts, widths in (("int", "integer", 1, (8, 16, 32, 64)), ("real", "real", 1, (32, 64, 128)),
                                      ("complex", "complex", 2, (32, 64, 128))) for bits in widths}
# Flang 19 cannot compile a procedure with an argument of assumed rank.
SIZEOF_PROCEDURE = """\
  subroutine {name}(x, size, ierror)
#ifdef __flang__
    {declared} :: x(*)
!DIR$ IGNORE_TKR(R) x
#else
    {declared}, dimension(..) :: x
#endif
    integer, intent(out) :: size
    integer, optional, intent(out) :: ierror
    size = {size}
    if (present(ierror)) ierror = 0
  end subroutine"""


def lines_of(*parts: Iterable[str]) -> str:
    return "\n".join(line for part in parts for line in part)


def unchecked(names: list[str]) -> Iterator[str]:
    """Lets the arguments have any type, kind and rank."""
    if names:
        listed = ", ".join(names)
        yield from ("#if defined(__GFORTRAN__)", f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {listed}",
                    "#elif defined(__INTEL_COMPILER)", f"!DEC$ ATTRIBUTES NO_ARG_CHECK :: {listed}",
                    "#else", f"!DIR$ IGNORE_TKR {listed}", "#endif")


def is_choice(argument: Argument, procedure: Procedure) -> bool:
    return argument.type == "buffer" or argument.name == "buffer_addr" and procedure.binding == CLASSIC


def is_memory(argument: Argument, procedure: Procedure) -> bool:
    """Whether the call takes only the buffer's address."""
    return argument.type == "buffer" and (argument.name in ("base", "location") or "attach" in procedure.name)


def outlives_the_call(argument: Argument, procedure: Procedure) -> bool:
    """Whether MPI may use the argument later, which is what ASYNCHRONOUS says."""
    names = {other.name for other in procedure.arguments}
    if argument.is_array:
        return procedure.symbol.form in ("nonblocking", "persistent")
    is_split = procedure.symbol.function.name.endswith(("_begin", "_end"))
    is_pending = bool(names & {"request", "win"}) or is_split
    return is_memory(argument, procedure) or is_pending and (argument.type == "buffer" or argument.name == "newcomm")


def classic_declaration(argument: Argument, procedure: Procedure) -> str:
    name, shape = argument.name, SHAPES.get(argument.name, "(*)") if argument.is_array else ""
    if argument.is_procedure:
        return f"external :: {name}"
    if is_choice(argument, procedure):
        return f"real :: {name}(*)"
    if argument.type == "MPI_Status":
        return f"integer :: {name}(MPI_STATUS_SIZE{', *' * argument.is_array})"
    # Old programs pass constants for results that they do not want, so those get no intent.
    return (f"{(TYPES | {'pointer': TYPES['MPI_Aint'], 'c_ptr': 'type(c_ptr)'}).get(argument.type, 'integer')}"
            f"{', intent(in)' * (argument.direction == 'in')} :: {name}{shape}")


def f08_declaration(argument: Argument, procedure: Procedure) -> str:
    name, shape = argument.name, SHAPES.get(argument.name, "(*)") if argument.is_array else ""
    if argument.is_procedure:
        return f"procedure({argument.type}) :: {name}"
    if argument.type == "buffer" and procedure.binding == F08:
        return f"real :: {name}(*)"
    words = [(TYPES | {"pointer": "type(c_ptr)", "buffer": "type(*), dimension(..)"}).get(argument.type)
             or f"type({argument.type})"]
    # A result that may be one of the special addresses has no intent.
    is_setter = procedure.name.startswith("MPI_Status_set")
    may_be_special = argument.type in ("buffer", "MPI_Status") or name.endswith(("weights", "errcodes"))
    if not is_memory(argument, procedure) and (argument.direction == "in" or is_setter or not may_be_special):
        words.append(f"intent({argument.direction})")
    if outlives_the_call(argument, procedure):
        words.append("asynchronous")
    return f"{', '.join(words)} :: {name}{shape}"


def interface_body(procedure: Procedure, name: str) -> Iterator[str]:
    is_classic = procedure.binding == CLASSIC
    unit = "subroutine" if procedure.is_subroutine else "function"
    dummies = [argument.name for argument in procedure.present] + ["ierror"] * procedure.has_ierror
    yield "  " + " &\n      ".join(wrap(f"{unit} {name}({', '.join(dummies)})", 110))
    yield "    import"
    for argument in procedure.present:
        yield "    " + (classic_declaration if is_classic else f08_declaration)(argument, procedure)
    if not procedure.is_subroutine:
        yield f"    {TYPES[KINDS[procedure.symbol.function.result].c]} :: {name}"
    elif procedure.has_ierror:
        yield "    integer :: ierror" if is_classic else "    integer, optional, intent(out) :: ierror"
    if procedure.binding != F08_WITH_SECTIONS:
        yield from unchecked([argument.name for argument in procedure.present if is_choice(argument, procedure)])
    yield f"  end {unit}"


def classic_interfaces(procedures: list[Procedure], prefix: str) -> Iterator[str]:
    for procedure in procedures:
        if procedure.binding != CLASSIC:
            continue
        name = prefix + procedure.name[3:]
        yield f"interface {name}" if has_c_pointer_form(procedure) else "interface"
        yield from interface_body(procedure, name)
        if has_c_pointer_form(procedure):
            arguments = tuple(replace(a, type="c_ptr") if a.type == "pointer" else a for a in procedure.arguments)
            yield from interface_body(replace(procedure, arguments=arguments), f"{name}_cptr")
        yield "end interface"


def widths(procedure: Procedure) -> list[bool]:
    return [argument.type == "int" for argument in procedure.present]


def f08_interfaces(procedures: list[Procedure], binding: str, generic_prefix: str, prefix: str) -> Iterator[str]:
    """A large form joins the generic name, unless a compiler could not tell the two apart."""
    chosen = {p.symbol.name: p for each in (F08, binding) for p in procedures if p.binding == each}
    generics: dict[str, list[Procedure]] = {}
    for name, procedure in chosen.items():
        small = chosen[name.removesuffix("_c")]
        if small is procedure or widths(small) != widths(procedure):
            generics.setdefault(small.symbol.name, []).append(procedure)
        elif any(argument.is_procedure for argument in procedure.arguments):
            generics[name] = [procedure]
    for name, specifics in generics.items():
        yield f"interface {generic_prefix}{name[3:]}"
        for procedure in specifics:
            yield from interface_body(procedure, prefix + procedure.name[3:])
        yield "end interface"


def f08_module_body(procedures: list[Procedure], generic_prefix: str, prefix: str) -> str:
    return lines_of(["#ifdef WEFT_SECTIONS"], f08_interfaces(procedures, F08_WITH_SECTIONS, generic_prefix, prefix),
                    ["#else"], f08_interfaces(procedures, F08, generic_prefix, prefix), ["#endif"])


def handle_types() -> Iterator[str]:
    for handle in HANDLES:
        yield f"type, bind(C) :: {handle}\n  integer(c_int) :: MPI_VAL\nend type"
        for relation, operator in (("eq", "=="), ("neq", "/=")):
            names = ", ".join(f"{handle}_{form.format(relation)}" for form in COMPARISONS)
            yield f"private :: {names}\ninterface operator({operator})\n  module procedure {names}\nend interface"


def comparisons() -> Iterator[str]:
    for handle in HANDLES:
        for relation, operator in (("eq", "=="), ("neq", "/=")):
            for form, are_handles in COMPARISONS.items():
                name, operands = f"{handle}_{form.format(relation)}", dict(zip(("left", "right"), are_handles))
                yield f"elemental logical function {name}(left, right)"
                for operand, is_handle in operands.items():
                    yield f"  {f'type({handle})' if is_handle else 'integer'}, intent(in) :: {operand}"
                values = [operand + "%MPI_VAL" * is_handle for operand, is_handle in operands.items()]
                yield f"  {name} = {f' {operator} '.join(values)}\nend function"


def for_each_sized_type(template: str) -> Iterator[str]:
    for name, (declared, size) in SIZED_TYPES.items():
        text = template.format(name=f"MPI_Sizeof_{name}", declared=declared, size=size)
        yield f"#ifdef WEFT_QUADRUPLE_PRECISION\n{text}\n#endif" if name.endswith("128") else text


def f08_constants(sections: list[Section]) -> Iterator[str]:
    for constant in fortran_constants(sections):
        if constant.handle:
            yield f"type({constant.handle}), parameter :: {constant.name} = {constant.handle}({constant.value})"
        else:
            yield f"integer, parameter :: {constant.name} = {constant.value}"


def fortran_modules(api: Path, sections: list[Section], procedures: list[Procedure]) -> str:
    callbacks = Template((api / "headers/fortran_attribute_callbacks.in").read_text())
    owners = {"Comm": "MPI_Comm", "Type": "MPI_Datatype", "Win": "MPI_Win"}
    return Template((api / "headers/mpi.F90.in").read_text()).substitute(
        handle_types=indent(lines_of(handle_types()), "  "), comparisons=indent(lines_of(comparisons()), "  "),
        sizeof_names=lines_of(for_each_sized_type(
            "  private :: {name}\n  interface MPI_Sizeof\n    module procedure {name}\n  end interface")),
        sizeof_procedures=lines_of(for_each_sized_type(SIZEOF_PROCEDURE)),
        f08_constants=indent(lines_of(f08_constants(sections)), "  "),
        attribute_callbacks=lines_of(callbacks.substitute(owner=name, handle=kind) for name, kind in owners.items()),
        unchecked_buf=lines_of(unchecked(["buf"])), classic_declarations=classic_declarations(api, sections),
        mpi_interfaces=lines_of(classic_interfaces(procedures, "MPI")),
        pmpi_interfaces=lines_of(classic_interfaces(procedures, "PMPI")),
        mpi_f08_interfaces=f08_module_body(procedures, "MPI", "MPI"),
        pmpi_f08_interfaces=f08_module_body(procedures, "PMPI", "PMPIR"))
