"""Five numerical libraries at the limit of strong scaling. Each checks its result. slices.py describes the socket."""
import ctypes
import socket
import sys
from ctypes import byref, c_int, c_long, c_void_p
from typing import Any, Callable

import mpi4py
import numpy

mpi4py.rc.thread_level = "single"

from mpi4py import MPI  # noqa: E402
from petsc4py import PETSc  # noqa: E402

WORLD = MPI.COMM_WORLD
# One solution, and a check of the last one.
Workload = tuple[Callable[[], object], Callable[[], bool]]


def library(name: str) -> Any:
    return ctypes.CDLL(f"{sys.prefix}/lib/lib{name}.so", ctypes.RTLD_GLOBAL)


def address(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


def fftw(edge: int) -> Workload:
    """There and back. Each transform transposes the cube twice."""
    forward, backward, estimate = -1, 1, 1 << 6
    library("fftw3")
    api = library("fftw3_mpi")
    api.fftw_mpi_init()
    api.fftw_mpi_local_size_3d.restype, api.fftw_mpi_plan_dft_3d.restype = c_long, c_void_p
    shape, comm, planes = [c_long(edge)] * 3, c_void_p(WORLD.handle), c_long()
    cube = numpy.zeros(api.fftw_mpi_local_size_3d(*shape, comm, byref(planes), byref(c_long())), complex)
    plans = [c_void_p(api.fftw_mpi_plan_dft_3d(*shape, address(cube), address(cube), comm, sign, estimate))
             for sign in (forward, backward)]
    own = cube[:planes.value * edge * edge]
    original = numpy.random.default_rng(WORLD.rank).random(own.size).astype(complex)

    def transform() -> None:
        own[:] = original
        for plan in plans:
            api.fftw_execute(plan)
    return transform, lambda: bool(numpy.allclose(own / edge ** 3, original))


def scalapack(order: int, block: int = 16) -> Workload:
    """The ranks form a column, so that each pivot is a reduction and each exchange of rows a message."""
    api, context, info = library("scalapack"), c_int(), c_int()
    n, nb, zero, one = (byref(c_int(value)) for value in (order, block, 0, 1))
    api.Cblacs_get(-1, 0, byref(context))
    api.Cblacs_gridinit(byref(context), b"R", WORLD.size, 1)
    rows = api.numroc_(n, nb, byref(c_int(WORLD.rank)), zero, byref(c_int(WORLD.size)))
    original = numpy.random.default_rng(WORLD.rank).random((order, rows))
    sums = original.sum(axis=0)
    matrix, vector, pivots = original.copy(), sums.copy(), numpy.zeros(rows + block, numpy.int32)
    layouts = [(c_int * 9)(), (c_int * 9)()]
    for layout, columns in zip(layouts, (n, one)):
        api.descinit_(layout, n, columns, nb, nb, zero, zero, byref(context), byref(c_int(max(rows, 1))), byref(info))

    def solve() -> None:
        matrix[:], vector[:] = original, sums
        api.pdgesv_(n, one, address(matrix), one, one, layouts[0], address(pivots), address(vector), one, one,
                    layouts[1], byref(info))
    return solve, lambda: info.value == 0 and bool(numpy.allclose(vector, 1, atol=1e-5))


def poisson(edge: int, method: str, preconditioner: str, package: str = "") -> Workload:
    """Through PETSc. The first solution sets the preconditioner up, and the timed ones use it again."""
    matrix = PETSc.Mat().createAIJ(edge * edge, nnz=(5, 4))
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, edge)
        near = [j * edge + i for i, j in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))
                if 0 <= i < edge and 0 <= j < edge]
        matrix.setValues([row], [row, *near], [4] + [-1] * len(near))
    matrix.assemble()
    solution, source = matrix.createVecs()
    source.set(1)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType(preconditioner)
    if package:
        solver.getPC().setFactorSolverType(package)
    solver.setTolerances(rtol=1e-10)
    return lambda: solver.solve(source, solution), lambda: bool((matrix * solution - source).norm() < 1e-6)


CASES: dict[str, Callable[[], Workload]] = {
    "FFTW, two transforms of 32³": lambda: fftw(32),
    "ScaLAPACK, LU of order 256": lambda: scalapack(256),
    "PETSc, CG on 32²": lambda: poisson(32, "cg", "jacobi"),
    "hypre, CG with BoomerAMG on 24²": lambda: poisson(24, "cg", "hypre"),
    "SuperLU_DIST, triangular solves on 24²": lambda: poisson(24, "preonly", "lu", "superlu_dist"),
}


def time_slice(workload: Workload, rounds: int) -> float:
    work, is_right = workload
    work()
    WORLD.Barrier()
    start = MPI.Wtime()
    for _ in range(rounds):
        work()
    seconds = WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)
    if not is_right():
        WORLD.Abort(3)
    return float(seconds)


def main() -> None:
    with socket.socket(socket.AF_UNIX) as driver:
        driver.connect(sys.argv[1])
        driver.sendall("\t".join(CASES).encode() + b"\n")
        workloads: list[Workload] = []
        for line in driver.makefile():
            case, rounds = map(int, line.split())
            workloads = workloads or [make() for make in CASES.values()]
            seconds = time_slice(workloads[case], rounds)
            driver.sendall(f"{seconds / max(rounds, 1)} {seconds}\n".encode())


if __name__ == "__main__":
    main()
