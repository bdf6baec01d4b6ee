"""Solves a problem with each of three libraries built for MPICH, and prints "name<TAB>seconds" on rank 0."""
import ctypes
import sys
from ctypes import byref, c_int, c_long, c_void_p
from typing import Any, Callable

import numpy
from mpi4py import MPI
from petsc4py import PETSc

WORLD = MPI.COMM_WORLD


def library(name: str) -> Any:
    return ctypes.CDLL(f"{sys.prefix}/lib/lib{name}.so", ctypes.RTLD_GLOBAL)


def address(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


def timed(name: str, work: Callable[[], object]) -> None:
    WORLD.Barrier()
    start = MPI.Wtime()
    work()
    WORLD.Barrier()
    if WORLD.rank == 0:
        print(f"{name}\t{MPI.Wtime() - start:.4f}", flush=True)


def fftw(edge: int = 128, round_trips: int = 10) -> None:
    """Each transform transposes the cube twice."""
    forward, backward, estimate = -1, 1, 1 << 6
    library("fftw3")
    api = library("fftw3_mpi")
    api.fftw_mpi_init()
    api.fftw_mpi_local_size_3d.restype, api.fftw_mpi_plan_dft_3d.restype = c_long, c_void_p
    shape, comm, planes = [c_long(edge)] * 3, c_int(WORLD.handle), c_long()
    cube = numpy.zeros(api.fftw_mpi_local_size_3d(*shape, comm, byref(planes), byref(c_long())), complex)
    plans = [c_void_p(api.fftw_mpi_plan_dft_3d(*shape, address(cube), address(cube), comm, sign, estimate))
             for sign in (forward, backward)]
    own = cube[:planes.value * edge * edge]
    own[:] = original = numpy.random.default_rng(WORLD.rank).random(own.size)
    timed(f"FFTW, {2 * round_trips} transforms of {edge}³", lambda: [api.fftw_execute(p) for p in plans * round_trips])
    assert numpy.allclose(own / float(edge) ** (3 * round_trips), original)


def scalapack(order: int = 4000, block: int = 32) -> None:
    """The ranks form a column, so that each pivot is a reduction and each exchange of rows a message."""
    api, context, info = library("scalapack"), c_int(), c_int()
    n, nb, zero, one = (byref(c_int(value)) for value in (order, block, 0, 1))
    api.Cblacs_get(-1, 0, byref(context))
    api.Cblacs_gridinit(byref(context), b"R", WORLD.size, 1)
    rows = api.numroc_(n, nb, byref(c_int(WORLD.rank)), zero, byref(c_int(WORLD.size)))
    matrix = numpy.random.default_rng(WORLD.rank).random((order, rows))
    vector, pivots = matrix.sum(axis=0), numpy.zeros(rows + block, numpy.int32)
    layouts = [(c_int * 9)(), (c_int * 9)()]
    for layout, columns in zip(layouts, (n, one)):
        api.descinit_(layout, n, columns, nb, nb, zero, zero, byref(context), byref(c_int(rows)), byref(info))
    timed(f"ScaLAPACK, LU of order {order}", lambda: api.pdgesv_(
        n, one, address(matrix), one, one, layouts[0], address(pivots), address(vector), one, one, layouts[1],
        byref(info)))
    assert info.value == 0 and numpy.allclose(vector, 1, atol=1e-5)


def petsc(edge: int = 200, solves: int = 10) -> None:
    """Each iteration exchanges a halo and makes three reductions. A rank has as much as in a strongly scaled run."""
    matrix = PETSc.Mat().createAIJ(edge * edge, nnz=(5, 2))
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
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)
    timed(f"PETSc, {solves} solves by CG on {edge}²", lambda: [solver.solve(source, solution) for _ in range(solves)])
    assert solver.getConvergedReason() > 0 and (matrix * solution - source).norm() < 1e-6


for workload in (fftw, scalapack, petsc):
    workload()
