! MPI_IN_PLACE is a variable, of which a program and each of its libraries may have a copy.
integer(c_int) function sum_in_place() bind(C)
  use, intrinsic :: iso_c_binding, only: c_int
#include "binding.inc"
  integer :: rank, ierror
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  sum_in_place = 4 + rank
  call MPI_Allreduce(MPI_IN_PLACE, sum_in_place, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
end function
